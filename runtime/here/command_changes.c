/* command_changes.c - tuckbox changes: ls, diff, apply and discard. */
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/tree.h"
#include "contract/report.h"
#include "contract/subcommand.h"
#include "files/inner_path.h"
#include "here/apply.h"
#include "here/commands.h"
#include "here/diff.h"
#include "here/listing.h"
#include "here/review.h"
#include "here/selection.h"

struct context {
	struct arena arena;
	struct project project;
	struct arguments arguments;
	bool text, force, caches;
};

static int load_changes(struct context *context, bool settle, struct changes *out,
                        struct error *err)
{
	struct arena *arena = &context->arena;

	if ((settle ? changes_settle : changes_find)(arena, &context->project, out, err) < 0)
		return -1;
	review_changes(arena, &context->project, out);
	return selection_keep(arena, &context->project, &context->arguments.words, out, err);
}

static int print_changes(const struct context *context, const struct changes *changes,
                         struct error *err)
{
	AUTO_BUFFER struct buffer json = { 0 };

	if (!context->arguments.json) {
		listing_print_rows(&context->project, changes, SIZE_MAX, stdout);
		return 0;
	}
	listing_emit(&context->project, changes, &json);
	return report_json(&json, err);
}

static int list(struct context *context, struct error *err)
{
	struct changes changes;

	if (load_changes(context, false, &changes, err) < 0)
		return -1;
	return print_changes(context, &changes, err);
}

static int diff(struct context *context, struct error *err)
{
	struct changes changes;

	if (context->arguments.json)
		return error_set(err, ERROR_INVALID,
		                 "a diff has no JSON form; use `tuckbox changes ls --json`");
	if (load_changes(context, false, &changes, err) < 0)
		return -1;
	return diff_print(&context->project, &changes, context->text, err);
}

static void explain_left(const struct applied *applied)
{
	bool has_held = false;

	for (size_t i = 0; i < applied->left.count; i++)
		has_held |= applied->left.items[i].held != NULL;
	fflush(stdout);
	if (has_held)
		report_line(
			"to take what is held, read it and name it: `tuckbox changes apply PATH`");
	if (applied->has_conflict)
		report_line("to settle a conflict, `tuckbox changes discard PATH` keeps the host's "
		            "file, "
		            "and `apply --force PATH` replaces it");
}

static int apply(struct context *context, struct error *err)
{
	struct arena *arena = &context->arena;
	struct changes changes;
	struct applied applied;

	if (context->force && !context->arguments.words.count)
		return error_set(err, ERROR_INVALID,
		                 "--force needs the paths that it may overwrite");
	if (load_changes(context, true, &changes, err) < 0 ||
	    apply_changes(arena, &context->project, &changes, context->force, &applied, err) < 0 ||
	    changes_settle(arena, &context->project, &changes, err) < 0)
		return -1;
	if (!context->arguments.json)
		printf("%zu applied%s\n", applied.count,
		       applied.left.count ? "; still pending:" : "");
	if (print_changes(context, &applied.left, err) < 0)
		return -1;
	if (!context->arguments.json)
		explain_left(&applied);
	return applied.has_conflict;
}

/* `path` lies below the tree's top. */
static int discard_below(const struct project_tree *tree, const char *path, struct error *err)
{
	const char *relative = path + strlen(tree->path) + 1, *name = strrchr(path, '/') + 1;
	AUTO_CLOSE int dir_fd = changes_open_parent(tree, relative);

	if (dir_fd < 0 || faccessat(dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return error_set(
			err, ERROR_NOT_FOUND,
			"%.400s has no pending change of its own; if a file took the place of "
			"a directory above it, discard that",
			relative);
	return tree_remove(dir_fd, name, err);
}

/* It reads no change first, so it works on whatever a program may have left. */
static int discard_path(struct context *context, const char *word, struct error *err)
{
	const struct project *project = &context->project;
	const char *path = selection_resolve(&context->arena, project, word);

	for (const struct project_tree *tree = project->trees;
	     tree < project->trees + project->tree_count; tree++) {
		if (strcmp(path, tree->path) == 0)
			return tree_remove(AT_FDCWD, tree->upper_dir, err);
		if (inner_path_within(path, tree->path))
			return discard_below(tree, path, err);
	}
	return error_set(err, ERROR_NOT_FOUND, "%.400s is not in the project %.400s", word,
	                 project->root);
}

static int discard(struct context *context, struct error *err)
{
	const struct strings *paths = &context->arguments.words;
	const struct project *project = &context->project;
	struct changes changes;
	struct error ignored;

	if (context->caches && tree_remove(AT_FDCWD, project->cache_dir, err) < 0)
		return -1;
	if (!paths->count && tree_remove(AT_FDCWD, project->state_dir, err) < 0)
		return -1;
	/* An opaque directory would go on hiding the host's file. */
	changes_settle(&context->arena, project, &changes, &ignored);
	for (size_t i = 0; i < paths->count; i++)
		if (discard_path(context, paths->items[i], err) < 0)
			return -1;
	if (changes_settle(&context->arena, project, &changes, err) < 0)
		return -1;
	review_changes(&context->arena, project, &changes);
	return context->arguments.json ? print_changes(context, &changes, err) : 0;
}

#define SWITCH(name, help)                                                                         \
	(const struct option_row[])                                                                \
	{                                                                                          \
		{ #name, NULL, help, OPTION_SWITCH, offsetof(struct context, name), 0 },           \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

static const struct command_row {
	struct subcommand subcommand;
	int (*run)(struct context *context, struct error *err); /* returns the exit code */
	bool writes;
} rows[] = {
	{ { "ls", "[PATH...]", "list the pending changes; this is the default", 0, ANY_OPERANDS,
	    .example = "--json" },
	  .run = list },
	{ { "diff", "[PATH...]", "show them as a unified diff", 0, ANY_OPERANDS, .example = "src",
	    .options = SWITCH(text, "show binary files too") },
	  .run = diff },
	{ { "apply", "[PATH...]", "write them to the host; what is held, only if it is named", 0,
	    ANY_OPERANDS, .example = ".envrc",
	    .options =
	            SWITCH(force, "overwrite the named files although they changed on the host") },
	  .run = apply,
	  .writes = true },
	{ { "discard", "[PATH...]", "drop them", 0, ANY_OPERANDS, .example = "build",
	    .options = SWITCH(caches, "also empty the project's package caches") },
	  .run = discard,
	  .writes = true },
};

static const struct subcommands commands = {
	.parent = "tuckbox changes",
	.about = "Shows, applies or drops what `tuckbox here` has changed in this project.",
	.examples = "  tuckbox changes\n"
		    "  tuckbox changes diff src\n"
		    "  tuckbox changes apply\n",
	.manual = "tuckbox-here(1)",
	SUBCOMMAND_ROWS(rows),
};

/* A monitor stays for a moment after its last shell has gone. */
static int lock_project(const struct project *project, struct error *err)
{
	enum { PATIENCE_MS = 60000 };

	for (int waited = 0;; waited += DAEMON_RETRY_MS) {
		AUTO_LINK struct daemon_link link = LINK_NONE;
		AUTO_CLOSE int fd = daemon_lock(&project->monitor, err);

		if (fd >= 0)
			return project_check_unmounted(project, err) < 0 ? -1 : take_fd(&fd);
		if (err->kind != ERROR_BUSY || waited > PATIENCE_MS)
			return -1;
		if (waited >= 1000 && daemon_connect(&project->monitor, &link, err) == 0)
			return project_refuse_as_running(project, err);
		poll(NULL, 0, DAEMON_RETRY_MS);
	}
}

static int run(const struct command_row *row, struct context *context, struct error *err)
{
	struct settings settings;

	if (settings_load(&context->arena, &settings, err) < 0 ||
	    project_find(&context->arena, &settings, &context->project, err) < 0)
		return -1;
	AUTO_CLOSE int lock_fd = row->writes ? lock_project(&context->project, err) : -1;
	if ((row->writes && lock_fd < 0) || project_gain_access(err) < 0)
		return -1;
	int status = row->run(context, err);
	if (row->writes)
		daemon_remove(&context->project.monitor, lock_fd);
	return status >= 0 && fflush(stdout) != 0 ? error_errno(err, "write to stdout") : status;
}

int command_changes(char *const *argv)
{
	static struct context context;
	bool only_json = argv[0] && strcmp(argv[0], "--json") == 0 && !argv[1];
	struct error err;
	int status;
	const struct command_row *row =
		subcommand_parse(&context.arena, &commands,
	                         !argv[0] || only_json ? (char *[]){ "ls", argv[0], NULL } : argv,
	                         &context, &context.arguments, &status);

	if (row && (status = run(row, &context, &err)) < 0)
		return report_failure(&err, context.arguments.json);
	return status;
}

/* dockerfile_build.c - handing a directory with a Dockerfile to `tuckbox docker build`. */
#include "image/dockerfile_build.h"

#include <ctype.h>
#include <string.h>

#include "catalog/reference.h"
#include "image/archive/archive.h"
#include "image/recipe.h"
#include "image/tool.h"

bool dockerfile_build_is_meant(struct job *job, const char *word,
                               const struct dockerfile_options *options)
{
	struct recipe recipe;
	struct error ignored;

	if (options->file || options->target || options->network || options->arguments.count ||
	    options->pull || options->no_cache || options->quiet || options->tags.count ||
	    strcmp(word, "-") == 0)
		return true;
	return access(arena_format(job->arena, "%s/Dockerfile", word), F_OK) == 0 &&
	       access(arena_format(job->arena, "%s/recipe.ini", word), F_OK) < 0 &&
	       recipe_load(job->arena, job->paths, word, &recipe, &ignored) < 0;
}

static const char *name_of_directory(struct arena *arena, const char *dir)
{
	AUTO_FREE char *path = realpath(dir, NULL);
	char *name = arena_text(arena, basename(path ?: dir));

	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return name;
}

static int choose_names(struct arena *arena, const char *dir, const char *name,
                        const struct dockerfile_options *options, struct strings *out,
                        struct error *err)
{
	if (!name && !options->tags.count) {
		if (strcmp(dir, "-") == 0)
			return error_set(err, ERROR_INVALID,
			                 "an image from stdin needs a name; give it with --tag");
		if (!(name = reference_normalise(arena, name_of_directory(arena, dir), err)))
			return error_remedy(err, "choose a name with --name");
	}
	if (name)
		strings_add(arena, out, name);
	strings_extend(arena, out, &options->tags);
	return 0;
}

static void add_flag(struct arena *arena, struct strings *argv, const char *flag, const char *value)
{
	if (value)
		strings_add(arena, argv, arena_format(arena, "--%s=%s", flag, value));
}

int dockerfile_build(struct job *job, const char *dir, const char *name,
                     const struct dockerfile_options *options, struct error *err)
{
	struct arena *arena = job->arena;
	const bool reads_stdin = strcmp(dir, "-") == 0 || strcmp(options->file ?: "", "-") == 0;
	struct strings argv = { 0 }, names = { 0 };

	if (archive_check_support(err) < 0 ||
	    choose_names(arena, dir, name, options, &names, err) < 0)
		return -1;
	/* This process is in a group of its own, and would be stopped for reading it. */
	if (reads_stdin && isatty(STDIN_FILENO))
		return error_set(err, ERROR_INVALID,
		                 "stdin is a terminal; name a file, or pipe one in");
	strings_add(arena, &argv, spawn_sibling(arena, "tuckbox-docker"));
	strings_split(arena, &argv, "docker build", " ");
	for (size_t i = 0; i < names.count; i++)
		add_flag(arena, &argv, "tag", names.items[i]);
	add_flag(arena, &argv, "platform",
	         job->arch == architecture_native() ? NULL : job->arch->name);
	add_flag(arena, &argv, "file", options->file);
	add_flag(arena, &argv, "target", options->target);
	add_flag(arena, &argv, "network", options->network);
	add_flag(arena, &argv, "pull", options->pull ? "true" : NULL);
	add_flag(arena, &argv, "no-cache", options->no_cache ? "true" : NULL);
	for (size_t i = 0; i < options->arguments.count; i++)
		add_flag(arena, &argv, "build-arg", options->arguments.items[i]);
	strings_add(arena, &argv, "--");
	strings_add(arena, &argv, dir);

	const struct spawn spawn = { .argv = argv.items,
		                     .fds = &(int){ STDIN_FILENO },
		                     .fd_count = reads_stdin };
	if (tool_run(spawn, options->quiet ? TOOL_FLEETING : TOOL_SHOWN, "tuckbox", err) < 0)
		return error_wrap(err, "build %s", names.items[0]);
	for (size_t i = 0; i < names.count; i++)
		if (catalog_describe(arena, job->paths, names.items[i], LIST_ADD(arena, &job->made),
		                     err) < 0)
			return -1;
	return 0;
}

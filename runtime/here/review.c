/* review.c - which changes are held, and which are summed up. */
#include "here/review.h"

#include <string.h>

#include "base/file.h"
#include "here/git_files.h"
#include "here/hold.h"

/* Only a pattern for every name matches it. */
#define UNLISTED_NAME "\001"

/* What follows from a directory, for all that lies below it. Sizes are of the start of a path, with
 * its slash. */
struct scope {
	const char *path; /* starts with the directory's */
	size_t size;
	const char *held;
	size_t held_size;        /* with no slash */
	bool in_git, is_removed; /* the second: that git directory is deleted */
	size_t git_size;         /* of the nearest git directory */
	size_t group_size;
	size_t emptied_size; /* of the outermost directory whose every name is ignored */
	size_t ignore_count; /* how many of the review's patterns are in force */
};

struct review {
	struct arena *arena;
	struct hold_rules rules;
	const char *top; /* of the tree under review */
	int host_fd, upper_fd;
	const char *excludes; /* the patterns that git reads beside the .gitignore files */
	struct globs ignores;
	struct buffer scopes;
};

static bool has_entry(int top_fd, const char *dir, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat seen;

	return fstatat(top_fd, arena_format(&arena, "%s%s", dir, name), &seen,
	               AT_SYMLINK_NOFOLLOW) == 0 &&
	       !S_ISCHR(seen.st_mode);
}

/* git takes a directory of any name for a repository. This is true before git would, so that none
 * can be assembled over several runs. `upper_fd` may be -1. */
static bool looks_like_git(int host_fd, int upper_fd, const char *dir)
{
	static const char *const companions[] = { "config", "objects", "commondir" };

	if (!has_entry(host_fd, dir, "HEAD") && !has_entry(upper_fd, dir, "HEAD"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(companions); i++)
		if (has_entry(host_fd, dir, companions[i]) ||
		    has_entry(upper_fd, dir, companions[i]))
			return true;
	return false;
}

static bool is_dot_git(const char *path)
{
	return strcasecmp(basename(path), ".git") == 0;
}

static void add_ignores(struct review *review, const char *text, size_t base_size)
{
	struct strings lines = { 0 };

	strings_split(review->arena, &lines, text, "\r\n");
	for (size_t i = 0; i < lines.count; i++)
		globs_add(review->arena, &review->ignores, lines.items[i], base_size);
}

/* `scope` is its parent's, with the new path and size. */
static void enter_scope(struct review *review, struct scope scope, bool is_deleted)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *prefix = arena_copy(&arena, scope.path, scope.size);
	const char *dir = arena_copy(&arena, scope.path, scope.size ? scope.size - 1 : 0);
	const char *path = arena_format(&arena, "%s/%s", review->top, dir);
	const char *held = scope.size ? hold_by_name(&review->rules, dir, true) : NULL;

	if (!held && scope.in_git)
		held = hold_in_git(dir + scope.git_size, S_IFDIR);
	if (is_dot_git(dir) || looks_like_git(review->host_fd, review->upper_fd, prefix)) {
		if (!is_dot_git(dir) && !looks_like_git(review->host_fd, -1, prefix))
			held = "it makes a new git directory";
		/* Half of one is of no use. Also, git prunes a worktree that a sandbox hides from
		 * it. */
		if (is_deleted && !scope.held) {
			held = "it removes a git directory";
			scope.is_removed = true;
		}
		scope.in_git = true;
		scope.git_size = scope.size;
	}
	if (has_entry(review->host_fd, prefix, ".git") ||
	    has_entry(review->upper_fd, prefix, ".git"))
		hold_add_work_tree(&review->rules, path);
	if (!held && is_dot_git(dir) && !has_entry(review->host_fd, dir, ""))
		held = hold_new_repository(
			&review->rules,
			arena_format(&arena, "%.*s", (int)(strrchr(path, '/') - path), path));
	if (held && !scope.held) {
		scope.held = held;
		scope.held_size = strlen(dir);
	}
	if (!scope.group_size && scope.size &&
	    (scope.in_git || globs_match(&review->ignores, dir, true, 0)))
		scope.group_size = scope.size;
	if (!scope.group_size)
		add_ignores(review,
		            git_read_file(&arena, review->host_fd,
		                          arena_format(&arena, "%s.gitignore", prefix)),
		            scope.size);
	if (!scope.group_size && !scope.emptied_size &&
	    globs_match(&review->ignores, arena_format(&arena, "%s" UNLISTED_NAME, prefix), false,
	                0))
		scope.emptied_size = scope.size;
	scope.ignore_count = review->ignores.count;
	buffer_add(&review->scopes, &scope, sizeof(scope));
}

/* That of the directory that holds the change, or that of the changed directory itself. */
static const struct scope *find_scope(struct review *review, const struct change *change)
{
	const char *path = change_is_directory(change)
	                           ? arena_format(review->arena, "%s/", change->path)
	                           : change->path;

	for (;;) {
		struct scope *scope =
			(struct scope *)(review->scopes.data + review->scopes.size) - 1;
		if (strncmp(scope->path, path, scope->size) != 0) {
			review->scopes.size -= sizeof(*scope);
			review->ignores.count = scope[-1].ignore_count;
			continue;
		}
		const char *slash = strchr(path + scope->size, '/');
		if (!slash)
			return scope;
		struct scope inner = *scope;
		inner.path = path;
		inner.size = (size_t)(slash + 1 - path);
		enter_scope(review, inner, !slash[1] && change->kind == CHANGE_DELETED);
	}
}

static const char *find_hold(const struct review *review, const struct scope *scope,
                             const struct change *change)
{
	if (scope->held || change_is_directory(change))
		return scope->held;

	const char *held = is_dot_git(change->path)
	                           ? "it leads git to another directory"
	                           : hold_by_name(&review->rules, change->path, false);
	if (!held && scope->in_git)
		held = hold_in_git(change->path + scope->git_size, change->new_mode);
	if (!held && S_ISLNK(change->new_mode))
		held = hold_link(change, review->host_fd, review->upper_fd);
	return held;
}

static size_t find_group_size(const struct review *review, const struct scope *scope,
                              const struct change *change)
{
	if (change->held)
		return scope->is_removed ? scope->held_size + 1 : 0;
	if (scope->emptied_size && !scope->in_git &&
	    (scope->group_size || (!change_is_directory(change) &&
	                           globs_match(&review->ignores, change->path, false, 0))))
		return scope->emptied_size;
	return scope->group_size;
}

static void review_tree(struct review *review, const struct project_tree *tree,
                        struct changes *changes)
{
	AUTO_CLOSE int host_fd = review->host_fd = changes_open_host(tree);
	AUTO_CLOSE int upper_fd = review->upper_fd = changes_open_upper(tree);
	const bool is_root = tree == review->rules.project->trees;

	review->top = tree->path;
	review->scopes.size = review->ignores.count = 0;
	add_ignores(review, is_root ? review->excludes : "", 0);
	enter_scope(review, (struct scope){ .path = "", .group_size = is_root ? 0 : WHOLE_TREE },
	            false);
	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = &changes->items[i];
		if (change->tree != tree)
			continue;
		const struct scope *scope = find_scope(review, change);
		change->held = find_hold(review, scope, change);
		change->held_size =
			scope->held && scope->held_size ? scope->held_size : strlen(change->path);
		change->group_size = find_group_size(review, scope, change);
	}
}

static const char *read_excludes(struct arena *arena, const struct project *project)
{
	const char *dir = git_find_common_dir(arena, git_find_dir(arena, project->root));
	struct git_config config = { 0 };

	git_settings_in_force(arena, project->home, project->root, &config);
	return arena_format(arena, "%s\n%s", git_settings_excludes(arena, project->home, &config),
	                    git_read_file(arena, AT_FDCWD, git_join(arena, dir, "info/exclude")));
}

void review_changes(struct arena *arena, const struct project *project, struct changes *changes)
{
	struct review review = { .arena = arena };

	if (!changes->count)
		return;
	hold_rules_load(arena, project, &review.rules);
	review.excludes = read_excludes(arena, project);
	for (size_t i = 0; i < project->tree_count; i++)
		review_tree(&review, &project->trees[i], changes);
	buffer_free(&review.scopes);
	hold_rules_free(&review.rules);
}

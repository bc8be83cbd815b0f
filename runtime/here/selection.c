/* selection.c - the changes that the user's paths name. */
#include "here/selection.h"

#include <string.h>

#include "files/inner_path.h"
#include "here/git_files.h"

/* A link may lead into the project, as in $PWD. Links within it may be the very changes. */
const char *selection_resolve(struct arena *arena, const struct project *project, const char *path)
{
	path = inner_path_resolve(arena, git_join(arena, project->cwd, path));
	for (const char *end = path; *end && !inner_path_within(path, project->root);) {
		end = strchrnul(end + 1, '/');
		const char *real =
			git_resolve(arena, "/", arena_copy(arena, path, (size_t)(end - path)));
		if (real && inner_path_within(real, project->root))
			return arena_format(arena, "%s%s", real, end);
	}
	return path;
}

/* Where a change lies, seen from a path. */
enum place { APART, ABOVE, COVERED };

static enum place select_change(struct change *change, const char *path)
{
	size_t top_size = strlen(change->tree->path);

	if (change->group_size == WHOLE_TREE && strcmp(path, change->tree->path) == 0)
		change->group_size = 0;
	if (!inner_path_within(path, change->tree->path) || !path[top_size])
		return strcmp(path, "/") == 0 || inner_path_within(change->tree->path, path)
		               ? COVERED
		               : APART;

	const char *relative = path + top_size + 1;
	size_t size = strlen(relative);
	/* A new directory comes with what is named in it. */
	if (change->kind == CHANGE_ADDED && S_ISDIR(change->new_mode) &&
	    inner_path_within(relative, change->path) && size > strlen(change->path)) {
		change->named = true;
		return ABOVE;
	}
	if (strncmp(change->path, relative, size) != 0 || !strchr("/", change->path[size]))
		return APART;
	change->named |= size >= change->held_size;
	if (size + 1 >= change->group_size)
		change->group_size = 0;
	return COVERED;
}

int selection_keep(struct arena *arena, const struct project *project, const struct strings *paths,
                   struct changes *changes, struct error *err)
{
	bool *kept = arena_alloc(arena, changes->count + 1);
	size_t count = 0;

	for (size_t i = 0; i < paths->count; i++) {
		const char *path = selection_resolve(arena, project, paths->items[i]);
		bool found = strcmp(path, project->root) == 0;
		for (size_t j = 0; j < changes->count; j++) {
			enum place place = select_change(&changes->items[j], path);
			kept[j] |= place != APART;
			found |= place == COVERED;
		}
		if (!found)
			return error_set(
				err, ERROR_NOT_FOUND,
				"%.400s has no pending change; `tuckbox changes` lists them",
				paths->items[i]);
	}
	for (size_t i = 0; i < changes->count; i++)
		if (kept[i] || !paths->count)
			changes->items[count++] = changes->items[i];
	changes->count = count;
	return 0;
}

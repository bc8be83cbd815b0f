/* sources.c - finding and walking the sources of COPY and ADD. */
#include "docker/build/sources.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "files/inner_path.h"

#define WILDCARDS "*?["

enum { MAX_LINKS = 40, MAX_MATCHES = 100000 };

static int open_path(const struct source_tree *tree, const char *path, int flags)
{
	return file_open_beneath(tree->top_fd, *path ? path + 1 : ".", flags, 0);
}

static const char *parent_of(struct arena *arena, const char *path)
{
	return arena_copy(arena, path, (size_t)((strrchr(path, '/') ?: path) - path));
}

/* Follows `rest` from the directory `path`. Returns NULL if that leads to nothing, unless
 * names may be missing. */
static const char *resolve(struct arena *arena, const struct source_tree *tree, const char *path,
                           const char *rest, bool may_be_missing)
{
	char *names = arena_text(arena, rest), target[PATH_MAX];
	unsigned links = 0;

	for (const char *name; (name = strsep(&names, "/"));) {
		if (strcmp(name, "..") == 0)
			path = parent_of(arena, path);
		if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;

		const char *next = arena_format(arena, "%s/%s", path, name);
		AUTO_CLOSE int dir_fd = open_path(tree, path, O_PATH | O_DIRECTORY);
		ssize_t size = dir_fd < 0 ? -1 : readlinkat(dir_fd, name, target, sizeof(target));
		if ((size < 0 && errno != EINVAL && (errno != ENOENT || !may_be_missing)) ||
		    (size >= 0 && ++links > MAX_LINKS) ||
		    ignore_check(&tree->ignored, next) == IGNORE_TREE)
			return NULL;
		if (size > 0)
			names = arena_format(arena, "%.*s/%s", (int)size, target, names ?: "");
		path = size <= 0 ? next : *target == '/' ? "" : path;
	}
	return path;
}

const char *sources_follow(struct arena *arena, int top_fd, const char *path)
{
	return resolve(arena, &(struct source_tree){ .top_fd = top_fd }, "", path, true);
}

static void add_if_found(struct arena *arena, const struct source_tree *tree, const char *dir,
                         const char *name, struct sources *out)
{
	const char *path = resolve(arena, tree, dir, name, false);

	if (path)
		*LIST_ADD(arena, out) = (struct source){ arena_text(arena, name), path };
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->name, ((const struct source *)b)->name);
}

static void add_matches(struct arena *arena, const struct source_tree *tree, const char *path,
                        const char *pattern, struct sources *out)
{
	AUTO_CLOSE int fd = open_path(tree, path, O_PATH | O_DIRECTORY);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : file_open_dir(fd, ".");
	size_t first = out->count;

	pattern = ignore_to_fnmatch(arena, pattern);
	for (const struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (fnmatch(pattern, entry->d_name, 0) == 0)
			add_if_found(arena, tree, path, entry->d_name, out);
	if (out->count > first)
		qsort(out->items + first, out->count - first, sizeof(*out->items), by_name);
}

static bool is_present(const struct source_tree *tree, const char *path)
{
	AUTO_CLOSE int fd = open_path(tree, path, O_PATH | O_DIRECTORY);

	return fd >= 0 || ignore_check(&tree->ignored, path) == IGNORE_NOTHING;
}

int sources_find(struct arena *arena, const struct source_tree *tree, const char *pattern,
                 struct sources *out, struct error *err)
{
	struct sources found = { &(struct source){ "", "" }, 1 };
	struct strings parts = { 0 };
	size_t before = out->count;

	strings_split(arena, &parts, inner_path_resolve(arena, arena_format(arena, "/%s", pattern)),
	              "/");
	for (size_t i = 0; i < parts.count; i++) {
		struct sources next = { 0 };

		for (size_t j = 0; j < found.count && next.count <= MAX_MATCHES; j++)
			(strpbrk(parts.items[i], WILDCARDS) ? add_matches : add_if_found)(
				arena, tree, found.items[j].path, parts.items[i], &next);
		if (next.count > MAX_MATCHES)
			return error_set(err, ERROR_REFUSED,
			                 "%.300s matches more than %d files; name their directory",
			                 pattern, MAX_MATCHES);
		found = next;
	}
	for (size_t i = 0; i < found.count; i++)
		if (is_present(tree, found.items[i].path))
			*LIST_ADD(arena, out) = found.items[i];
	if (out->count == before && !strpbrk(pattern, WILDCARDS))
		return error_set(err, ERROR_NOT_FOUND, "%.300s: not found", pattern);
	return 0;
}

struct source_walk {
	const struct source_tree *tree;
	source_visitor *visit;
	void *context;
	struct buffer path; /* from the top, of the directory that the walk is in */
	size_t source_size;
};

static int drop_name(void *context, const struct tree_entry *entry, struct error *err)
{
	struct buffer *path = &((struct source_walk *)context)->path;

	(void)err;
	if (entry->depth)
		path->data[path->size -= strlen(entry->name) + 1] = '\0';
	return 0;
}

static int visit_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct source_walk *walk = context;
	mode_t mode = entry->stat.st_mode;

	if (entry->depth)
		buffer_format(&walk->path, "/%s", entry->name);

	enum ignore_verdict verdict = ignore_check(&walk->tree->ignored, walk->path.data);
	if (verdict == IGNORE_NOTHING && !S_ISSOCK(mode) && !S_ISCHR(mode) && !S_ISBLK(mode) &&
	    walk->visit(walk->context, entry, walk->path.data + walk->source_size, err) < 0)
		return -1;
	if (S_ISDIR(mode) && verdict != IGNORE_TREE)
		return 0;
	drop_name(walk, entry, err);
	return TREE_SKIP;
}

int source_walk(const struct source_tree *tree, const struct source *source, source_visitor *visit,
                void *context, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int dir_fd =
		open_path(tree, parent_of(&arena, source->path), O_PATH | O_DIRECTORY);
	struct source_walk walk = { tree, visit, context, .source_size = strlen(source->path) };

	if (dir_fd < 0)
		return error_errno(err, "open %.300s", source->path);
	buffer_add_text(&walk.path, source->path);

	int status = tree_walk(dir_fd, *source->path ? basename(source->path) : ".",
	                       &(struct tree_visitor){ visit_entry, drop_name, &walk }, err);
	buffer_free(&walk.path);
	return status;
}

/* diff.c - comparing the upper directory of a container's root with its image. */
#include "docker/files/diff.h"

#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/tree.h"
#include "docker/files/image_root.h"
#include "docker/files/inside.h"

struct comparison {
	int image_fd, root_fd;
	struct buffer path; /* of the entry, as "./a/b" */
	json_t *changes;
};

static bool exists(int root_fd, const char *path)
{
	AUTO_CLOSE int fd = file_open_beneath(root_fd, path, O_PATH | O_NOFOLLOW, 0);

	return fd >= 0;
}

static void add_change(const struct comparison *comparison, const char *path, enum diff_kind kind)
{
	json_array_append_new(
		comparison->changes,
		json_pack("{so si}", "Path", document_string(path + 1), "Kind", kind));
}

/* The root itself tells what is gone, whether a whiteout or a replaced directory hides it. */
static void add_deletions(const struct comparison *comparison)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = comparison->path.data;
	AUTO_CLOSE int fd = file_open_beneath(comparison->image_fd, path, O_PATH, 0);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : file_open_dir(fd, ".");

	for (const struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		const char *below = arena_format(&arena, "%s/%s", path, entry->d_name);
		if (!exists(comparison->root_fd, below))
			add_change(comparison, below, DIFF_DELETED);
	}
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct comparison *comparison = context;

	(void)err;
	comparison->path.size -= strlen(entry->name) + (entry->depth > 0);
	return 0;
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct comparison *comparison = context;

	buffer_format(&comparison->path, "%s%s", entry->depth ? "/" : "", entry->name);

	const char *path = comparison->path.data;
	if (comparison->path.size >= PATH_MAX)
		return error_set(err, ERROR_REFUSED, "a path under %.200s is longer than %d bytes",
		                 path + 1, PATH_MAX);
	if (entry->depth && !S_ISCHR(entry->stat.st_mode))
		add_change(comparison, path,
		           exists(comparison->image_fd, path) ? DIFF_CHANGED : DIFF_ADDED);
	if (!S_ISDIR(entry->stat.st_mode))
		return leave(context, entry, err);
	add_deletions(comparison);
	return 0;
}

static json_t *compare(const void *context, const struct sandbox *sandbox, struct error *err)
{
	const struct sandbox *image = context;
	json_auto_t *changes = json_array();
	struct comparison comparison = { image->root_fd, sandbox->root_fd, .changes = changes };
	const struct tree_visitor visitor = { enter, leave, &comparison };
	AUTO_CLOSE int upper_fd = sandbox_upper(sandbox, err);
	int status = upper_fd < 0 ? -1 : tree_walk(upper_fd, ".", &visitor, err);

	buffer_free(&comparison.path);
	return status < 0 ? NULL : json_incref(changes);
}

json_t *diff_container(const struct container *container, struct error *err)
{
	AUTO_SANDBOX struct sandbox image = SANDBOX_NONE;

	if (container->config.read_only)
		return json_array();
	if (image_root_open(container, &image, err) < 0)
		return NULL;
	return inside_run(container, &(struct inside_task){ compare, &image, .freezes = true },
	                  err);
}

/* tar_pack.c - a tree to a tar. */
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "docker/files/tar.h"

struct tree_packer {
	struct packer packer;
	const char *archived_name;
	struct buffer path; /* of the directory that the walk is in, with a final slash */
};

int tar_pack_entry(struct packer *packer, const struct tree_entry *entry, const char *path,
                   struct error *err)
{
	mode_t mode = entry->stat.st_mode;
	char target[PATH_MAX] = "";
	AUTO_CLOSE int fd = S_ISREG(mode) ? file_open_beneath(entry->dir_fd, entry->name,
	                                                      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0)
	                                  : -1;
	struct tar_member member = { .path = path,
		                     .stat = entry->stat,
		                     .symlink = S_ISLNK(mode) ? target : NULL,
		                     .content = tar_content_of_fd,
		                     .context = &fd };

	if (S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode))
		return 0;
	if ((S_ISREG(mode) && fd < 0) ||
	    (S_ISLNK(mode) &&
	     readlinkat(entry->dir_fd, entry->name, target, sizeof(target) - 1) < 0))
		return errno == ENOENT ? 0 : error_errno(err, "read %s", path);
	member.stat.st_uid = member.stat.st_gid = 0;
	if (tar_count(&packer->usage, S_ISREG(mode) ? (uint64_t)entry->stat.st_size : 0, err) < 0)
		return -1;
	return tar_writer_add(&packer->writer, &member, err) < 0 ? error_wrap(err, "%.300s", path)
	                                                         : 0;
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct tree_packer *tree = context;

	(void)err;
	tree->path.size -= strlen(entry->depth ? entry->name : tree->archived_name) + 1;
	return 0;
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct tree_packer *tree = context;
	size_t parent_size = tree->path.size;

	buffer_add_text(&tree->path, entry->depth ? entry->name : tree->archived_name);
	if (tree->path.size >= PATH_MAX)
		return error_set(err, ERROR_REFUSED, "a path under %.200s is longer than %d bytes",
		                 tree->path.data, PATH_MAX);
	if (tar_pack_entry(&tree->packer, entry, tree->path.data, err) < 0)
		return -1;

	AUTO_CLOSE int dir_fd =
		S_ISDIR(entry->stat.st_mode)
			? openat(entry->dir_fd, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
			: -1;
	if (dir_fd < 0 || tree_is_procfs(dir_fd)) {
		tree->path.size = parent_size;
		return TREE_SKIP;
	}
	buffer_add_text(&tree->path, "/");
	return 0;
}

int tar_pack(int dir_fd, const char *name, const char *archived_name, int out_fd, struct error *err)
{
	struct tree_packer tree = { .archived_name = archived_name };

	if (tree_is_procfs(dir_fd))
		return error_set(err, ERROR_REFUSED, "/proc cannot be copied; use exec and cat");

	int status = tar_writer_open(out_fd, TAR_FORMAT_GNU, &tree.packer.writer, err);
	if (status == 0)
		status =
			tree_walk(dir_fd, name, &(struct tree_visitor){ enter, leave, &tree }, err);
	if (status == 0)
		status = tar_writer_finish(&tree.packer.writer, err);
	tar_writer_close(&tree.packer.writer);
	buffer_free(&tree.path);
	return status;
}

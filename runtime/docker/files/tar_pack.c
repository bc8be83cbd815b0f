/* tar_pack.c - a tree to a tar. */
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/tree.h"
#include "docker/files/tar.h"
#include "files/tar_writer.h"

struct packer {
	struct tar_writer writer;
	struct tar_usage usage;
	const struct strings *left_out; /* only for a root */
	const char *archived_name;
	struct buffer path; /* of the directory that the walk is in, with a final slash */
};

static int write_entry(struct packer *packer, const struct tree_entry *entry, const char *path,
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
	struct packer *packer = context;

	(void)err;
	packer->path.size -= strlen(entry->depth ? entry->name : packer->archived_name) + 1;
	return 0;
}

static bool is_mount_point(const struct tree_entry *entry)
{
	struct statx info;

	return statx(entry->dir_fd, entry->name, AT_SYMLINK_NOFOLLOW, 0, &info) == 0 &&
	       (info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Returns whether what is below it belongs in the archive too. */
static int add_to_root(struct packer *packer, const struct tree_entry *entry, struct error *err)
{
	const char *path = packer->path.data;

	if (!entry->depth)
		return true;

	bool is_mounted = is_mount_point(entry);
	if (strings_has(packer->left_out, path) || (is_mounted && !S_ISDIR(entry->stat.st_mode)))
		return false;
	return write_entry(packer, entry, path + 1, err) < 0
	               ? -1
	               : !is_mounted && strcmp(path, "/sys") != 0;
}

static int add_to_tree(struct packer *packer, const struct tree_entry *entry, struct error *err)
{
	AUTO_CLOSE int dir_fd =
		S_ISDIR(entry->stat.st_mode)
			? openat(entry->dir_fd, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
			: -1;

	if (write_entry(packer, entry, packer->path.data, err) < 0)
		return -1;
	return dir_fd >= 0 && !tree_is_procfs(dir_fd);
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct packer *packer = context;
	size_t parent_size = packer->path.size;

	buffer_add_text(&packer->path, entry->depth ? entry->name : packer->archived_name);
	if (packer->path.size >= PATH_MAX)
		return error_set(err, ERROR_REFUSED, "a path under %.200s is longer than %d bytes",
		                 packer->path.data, PATH_MAX);

	int descends = (packer->left_out ? add_to_root : add_to_tree)(packer, entry, err);
	if (descends < 0)
		return -1;
	if (!descends || !S_ISDIR(entry->stat.st_mode)) {
		packer->path.size = parent_size;
		return TREE_SKIP;
	}
	buffer_add_text(&packer->path, "/");
	return 0;
}

static int pack(struct packer *packer, int dir_fd, const char *name, int out_fd, struct error *err)
{
	int status = tar_writer_open(out_fd, TAR_FORMAT_GNU, &packer->writer, err);

	if (status == 0)
		status = tree_walk(dir_fd, name, &(struct tree_visitor){ enter, leave, packer },
		                   err);
	if (status == 0)
		status = tar_writer_finish(&packer->writer, err);
	tar_writer_close(&packer->writer);
	buffer_free(&packer->path);
	return status;
}

int tar_pack(int dir_fd, const char *name, const char *archived_name, int out_fd, struct error *err)
{
	if (tree_is_procfs(dir_fd))
		return error_set(err, ERROR_REFUSED, "/proc cannot be copied; use exec and cat");
	return pack(&(struct packer){ .archived_name = archived_name }, dir_fd, name, out_fd, err);
}

int tar_pack_root(int root_fd, const struct strings *left_out, int out_fd, struct error *err)
{
	return pack(&(struct packer){ .archived_name = "", .left_out = left_out }, root_fd, ".",
	            out_fd, err);
}

/* unpack.c - reading a whole volume, to check it or to copy it into a directory. */
#include "squash/unpack.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/units.h"
#include "files/tree_writer.h"
#include "squash/walk.h"

struct unpacker {
	struct volume *volume;
	struct tree_writer writer;
	int dir_fd;              /* that the walk is in */
	const struct node *file; /* that is being unpacked */
};

static int measure_entry(struct volume_walk *walk, const struct visited_entry *found,
                         struct error *err)
{
	uint64_t *bytes = walk->context;

	*bytes += found->again ? 0 : found->node.size;
	if (*bytes > UNPACK_MAX_BYTES)
		return error_set(err, ERROR_INVALID,
		                 "the image expands to more than %s; use a smaller one",
		                 units_format(UNIT_BYTES, UNPACK_MAX_BYTES).text);
	return S_ISDIR(found->node.mode) ? walk_directory(walk, &found->node, err) : 0;
}

/* Finds loops, bad names and enormous sizes before any time or space is spent on content. */
static int measure(struct volume *volume, uint64_t *bytes, struct error *err)
{
	struct volume_walk walk = { .volume = volume, .visit = measure_entry, .context = bytes };
	struct node root;

	*bytes = 0;
	return walk_volume(&walk, &root, err);
}

static int discard(void *context, uint64_t offset, const char *data, size_t size, struct error *err)
{
	(void)context, (void)offset, (void)data, (void)size, (void)err;
	return 0;
}

static int check_entry(struct volume_walk *walk, const struct visited_entry *found,
                       struct error *err)
{
	static char target[PATH_MAX];
	const struct node *node = &found->node;

	if (S_ISDIR(node->mode))
		return walk_directory(walk, node, err);
	if (S_ISLNK(node->mode))
		return node_read_link(walk->volume, node, target, err);
	return found->again ? 0 : node_read_all(walk->volume, node, discard, NULL, err);
}

int unpack_check(struct volume *volume, struct error *err)
{
	struct volume_walk walk = { .volume = volume, .visit = check_entry };
	struct node root;
	uint64_t bytes;

	return measure(volume, &bytes, err) < 0 ? -1 : walk_volume(&walk, &root, err);
}

static int write_part(void *context, uint64_t offset, const char *data, size_t size,
                      struct error *err)
{
	const int *fd = context;

	(void)offset;
	return file_write_fd(*fd, data, size) < 0 ? error_errno(err, "unpack the image") : 0;
}

static int fill_file(void *context, int fd, struct error *err)
{
	const struct unpacker *unpacker = context;

	return node_read_all(unpacker->volume, unpacker->file, write_part, &fd, err);
}

static int finish_directory(struct unpacker *unpacker, const struct node *node, struct error *err)
{
	const struct tree_node directory = { node->mode,
		                             .mtime = &(struct timespec){ node->mtime, 0 } };

	if (tree_writer_finish_directory(&unpacker->writer, unpacker->dir_fd, &directory) < 0)
		return error_errno(err, "set the mode and time of an unpacked directory");
	return 0;
}

static int unpack_entry(struct volume_walk *walk, const struct visited_entry *found,
                        struct error *err)
{
	static char target[PATH_MAX];
	struct unpacker *unpacker = walk->context;
	const struct node *node = unpacker->file = &found->node;
	const char *name = found->entry.name;
	const int dir_fd = unpacker->dir_fd;
	const struct tree_node entry = { node->mode,
		                         &(struct timespec){ node->mtime, 0 },
		                         .data = target,
		                         .fill = fill_file,
		                         .context = unpacker,
		                         .inode = node->links > 1 ? node->number : 0,
		                         .whiteout = S_ISCHR(node->mode) };

	if (S_ISLNK(node->mode) && node_read_link(walk->volume, node, target, err) < 0)
		return -1;
	if (tree_writer_put(&unpacker->writer, dir_fd, name, &entry, err) < 0)
		return error_wrap(err, "unpack the image");
	if (!S_ISDIR(node->mode))
		return 0;

	AUTO_CLOSE int fd = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "unpack a directory of the image");
	unpacker->dir_fd = fd;
	if (walk_directory(walk, node, err) < 0 || finish_directory(unpacker, node, err) < 0)
		return -1;
	unpacker->dir_fd = dir_fd;
	return 0;
}

static int check_room(struct volume *volume, int dir_fd, struct error *err)
{
	struct statvfs disk;
	uint64_t bytes;

	if (measure(volume, &bytes, err) < 0)
		return -1;
	/* A file system without a size, such as ramfs, reports no blocks at all. */
	if (fstatvfs(dir_fd, &disk) == 0 && disk.f_blocks > 0 &&
	    bytes > (uint64_t)disk.f_bavail * disk.f_frsize)
		return error_set(err, ERROR_SYSTEM,
		                 "the image needs %s unpacked, which is more than is free; make "
		                 "room, or give access to /dev/fuse",
		                 units_format(UNIT_BYTES, bytes).text);
	return 0;
}

int unpack_into(struct volume *volume, int dir_fd, struct error *err)
{
	struct unpacker unpacker = { .volume = volume,
		                     .writer = { .top_fd = dir_fd,
		                                 .policy.replace = REPLACE_NOTHING },
		                     .dir_fd = dir_fd };
	struct volume_walk walk = { .volume = volume, .visit = unpack_entry, .context = &unpacker };
	struct node root = { 0 };
	int status = check_room(volume, dir_fd, err) < 0 ? -1 : walk_volume(&walk, &root, err);

	tree_writer_close(&unpacker.writer);
	if (status < 0 || finish_directory(&unpacker, &root, err) < 0)
		return -1;
	/* The caller marks the copy as complete next, so its data must be on the disk first. */
	return syncfs(dir_fd) < 0 ? error_errno(err, "sync the unpacked image") : 0;
}

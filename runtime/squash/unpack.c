/* unpack.c - going through a whole volume, to check it or to copy it into a directory. */
#include "squash/unpack.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/units.h"
#include "files/tree_writer.h"
#include "squash/listing.h"

enum { CHUNK_BYTES = SQUASHFS_FILE_MAX_SIZE };

struct walk {
	struct volume *volume;
	/* What to do with a node; `again` is for a further name of a file. */
	int (*visit)(struct walk *walk, int dir_fd, const char *name, const struct node *node,
	             bool again, struct error *err);
	unsigned char *seen; /* a bit for each inode number */
	char *chunk;
	uint64_t entries, bytes;
	unsigned depth;
	struct node file; /* the one that is being unpacked */
	struct tree_writer writer;
};

static bool seen_before(struct walk *walk, const struct node *node)
{
	unsigned char *byte = &walk->seen[node->number / 8], bit = 1U << node->number % 8;
	bool seen = *byte & bit;

	*byte |= bit;
	return seen;
}

static int walk_entry(struct walk *walk, int dir_fd, const struct entry *entry, struct error *err)
{
	struct node node;

	if (++walk->entries > VOLUME_MAX_FILES)
		return error_set(err, ERROR_INVALID,
		                 "the image has more than %d files; use a smaller one",
		                 VOLUME_MAX_FILES);
	if (node_get(walk->volume, entry->reference, &node, err) < 0)
		return -1;

	bool again = seen_before(walk, &node);
	if ((node.mode & S_IFMT) != entry->type ||
	    (again && (S_ISDIR(node.mode) || node.links < 2)))
		return volume_damaged(err, "directory tree");
	return walk->visit(walk, dir_fd, entry->name, &node, again, err);
}

static int walk_directory(struct walk *walk, int dir_fd, const struct node *directory,
                          struct error *err)
{
	char previous[SQUASHFS_NAME_LEN + 1] = "";
	struct listing listing;
	struct entry entry;
	int found;

	if (++walk->depth > UNPACK_MAX_DEPTH)
		return error_set(err, ERROR_INVALID,
		                 "the image nests directories more than %d deep; use a flatter one",
		                 UNPACK_MAX_DEPTH);
	if (listing_open(walk->volume, directory, 0, &listing, err) < 0)
		return -1;
	while ((found = listing_next(&listing, &entry, err)) > 0) {
		if (strcmp(previous, entry.name) >= 0)
			return volume_damaged(err, "order of names");
		if (walk_entry(walk, dir_fd, &entry, err) < 0)
			return -1;
		memcpy(previous, entry.name, sizeof(previous));
	}
	walk->depth--;
	return found;
}

static int walk_volume(struct walk *walk, int dir_fd, struct node *root, struct error *err)
{
	AUTO_FREE unsigned char *seen = calloc(walk->volume->fs.sb.inodes / 8 + 1, 1);
	AUTO_FREE char *chunk = malloc(CHUNK_BYTES);

	if (!seen || !chunk)
		return error_errno(err, "read the image");
	walk->seen = seen;
	walk->chunk = chunk;
	if (node_get_root(walk->volume, root, err) < 0)
		return -1;
	seen_before(walk, root);
	return walk_directory(walk, dir_fd, root, err);
}

static int measure_node(struct walk *walk, int dir_fd, const char *name, const struct node *node,
                        bool again, struct error *err)
{
	(void)name;
	walk->bytes += again ? 0 : node->size;
	if (walk->bytes > UNPACK_MAX_BYTES)
		return error_set(err, ERROR_INVALID,
		                 "the image expands to more than %s; use a smaller one",
		                 units_format(UNIT_BYTES, UNPACK_MAX_BYTES).text);
	return S_ISDIR(node->mode) ? walk_directory(walk, dir_fd, node, err) : 0;
}

/* Finds loops, bad names and enormous sizes before any time or space is spent on content. */
static int measure(struct volume *volume, uint64_t *bytes, struct error *err)
{
	struct walk walk = { .volume = volume, .visit = measure_node };
	struct node root;
	int result = walk_volume(&walk, -1, &root, err);

	*bytes = walk.bytes;
	return result;
}

/* Reads the file, and writes it to `fd` unless that is -1. */
static int copy_content(struct walk *walk, const struct node *file, int fd, struct error *err)
{
	struct bookmark mark = { 0 };

	for (uint64_t offset = 0; offset < file->size; offset += CHUNK_BYTES) {
		uint64_t left = file->size - offset;
		size_t size = left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES;

		if (node_read(walk->volume, file, &mark, offset, walk->chunk, size, err) < 0)
			return -1;
		if (fd >= 0 && file_write_fd(fd, walk->chunk, size) < 0)
			return error_errno(err, "unpack the image");
	}
	return 0;
}

static int check_node(struct walk *walk, int dir_fd, const char *name, const struct node *node,
                      bool again, struct error *err)
{
	(void)name;
	if (S_ISDIR(node->mode))
		return walk_directory(walk, dir_fd, node, err);
	if (S_ISLNK(node->mode))
		return node_read_link(walk->volume, node, walk->chunk, err);
	return again ? 0 : copy_content(walk, node, -1, err);
}

int unpack_check(struct volume *volume, struct error *err)
{
	struct walk walk = { .volume = volume, .visit = check_node };
	struct node root;
	uint64_t bytes;

	return measure(volume, &bytes, err) < 0 ? -1 : walk_volume(&walk, -1, &root, err);
}

static int fill_file(void *context, int fd, struct error *err)
{
	struct walk *walk = context;

	return copy_content(walk, &walk->file, fd, err);
}

static int finish_directory(struct walk *walk, int fd, const struct node *node, struct error *err)
{
	const struct tree_node directory = { node->mode,
		                             .mtime = &(struct timespec){ node->mtime, 0 } };

	if (tree_writer_finish_directory(&walk->writer, fd, &directory) < 0)
		return error_errno(err, "set the mode and time of an unpacked directory");
	return 0;
}

static int unpack_node(struct walk *walk, int dir_fd, const char *name, const struct node *node,
                       bool again, struct error *err)
{
	const struct tree_node entry = { node->mode,
		                         &(struct timespec){ node->mtime, 0 },
		                         .data = walk->chunk,
		                         .fill = fill_file,
		                         .context = walk,
		                         .inode = node->links > 1 ? node->number : 0,
		                         .whiteout = S_ISCHR(node->mode) };

	(void)again;
	walk->file = *node;
	if (S_ISLNK(node->mode) && node_read_link(walk->volume, node, walk->chunk, err) < 0)
		return -1;
	if (tree_writer_put(&walk->writer, dir_fd, name, &entry, err) < 0)
		return error_wrap(err, "unpack the image");
	if (!S_ISDIR(node->mode))
		return 0;

	AUTO_CLOSE int fd = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "unpack a directory of the image");
	return walk_directory(walk, fd, node, err) < 0 ? -1 : finish_directory(walk, fd, node, err);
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
	struct walk walk = { .volume = volume,
		             .visit = unpack_node,
		             .writer = { .top_fd = dir_fd, .policy.replace = REPLACE_NOTHING } };
	struct node root = { 0 };
	int status =
		check_room(volume, dir_fd, err) < 0 ? -1 : walk_volume(&walk, dir_fd, &root, err);

	tree_writer_close(&walk.writer);
	if (status < 0 || finish_directory(&walk, dir_fd, &root, err) < 0)
		return -1;
	/* The caller marks the copy as complete next, so its data must be on the disk first. */
	return syncfs(dir_fd) < 0 ? error_errno(err, "sync the unpacked image") : 0;
}

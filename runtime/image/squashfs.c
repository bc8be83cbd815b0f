/* squashfs.c - looking at a few files inside a squashfs file, through libsquashfuse. */
#include "image/squashfs.h"

#include <endian.h>
#include <limits.h>
#include <squashfuse.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LINKS = 40, MAX_DEPTH = 64 };

struct lookup {
	struct arena *arena;
	sqfs *fs;
	sqfs_inode trail[MAX_DEPTH]; /* from the root to where the lookup stands */
	size_t depth, links;
	char *rest; /* of the path */
	const char *name;
};

int squashfs_read_header(int fd, struct squashfs_header *out)
{
	struct squashfs_super_block block = { 0 };

	if (pread(fd, &block, sizeof(block), 0) < 4 || le32toh(block.s_magic) != SQUASHFS_MAGIC)
		return 0;
	out->size_bytes = le64toh(block.bytes_used);
	out->created_s = le32toh(block.mkfs_time);
	out->block_bytes = le32toh(block.block_size);
	out->is_zstd = le16toh(block.compression) == ZSTD_COMPRESSION;
	return 1;
}

static bool follow_link(struct lookup *lookup, sqfs_inode *link)
{
	char target[PATH_MAX];
	size_t size = sizeof(target);

	if (++lookup->links > MAX_LINKS ||
	    sqfs_readlink(lookup->fs, link, target, &size) != SQFS_OK)
		return false;
	if (target[0] == '/')
		lookup->depth = 0;
	lookup->rest =
		arena_format(lookup->arena, "%s/%s", target, lookup->rest ? lookup->rest : "");
	return true;
}

static bool step(struct lookup *lookup, const char *name)
{
	sqfs_inode *here = &lookup->trail[lookup->depth], next;
	sqfs_dir_entry entry;
	sqfs_name name_space;
	bool found = false;

	if (!*name || strcmp(name, ".") == 0)
		return true;
	if (strcmp(name, "..") == 0) {
		lookup->depth -= lookup->depth > 0;
		return true;
	}
	sqfs_dentry_init(&entry, name_space);
	if (!S_ISDIR(here->base.mode) || lookup->depth + 1 == MAX_DEPTH ||
	    sqfs_dir_lookup(lookup->fs, here, name, strlen(name), &entry, &found) != SQFS_OK ||
	    !found || sqfs_inode_get(lookup->fs, &next, sqfs_dentry_inode(&entry)) != SQFS_OK)
		return false;
	if (S_ISLNK(next.base.mode))
		return follow_link(lookup, &next);
	lookup->trail[++lookup->depth] = next;
	lookup->name = name;
	return true;
}

/* Returns the file's own name, or NULL. */
static const char *find_file(struct arena *arena, sqfs *fs, const char *path, sqfs_inode *out)
{
	struct lookup lookup = { .arena = arena, .fs = fs, .rest = arena_text(arena, path) };

	if (sqfs_inode_get(fs, &lookup.trail[0], sqfs_inode_root(fs)) != SQFS_OK)
		return NULL;
	while (lookup.rest)
		if (!step(&lookup, strsep(&lookup.rest, "/")))
			return NULL;
	*out = lookup.trail[lookup.depth];
	return S_ISREG(out->base.mode) ? lookup.name : NULL;
}

static int read_file(sqfs *fs, const char *path, size_t max_bytes, struct buffer *out,
                     struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	sqfs_inode inode;

	if (!find_file(&arena, fs, path, &inode))
		return error_set(err, ERROR_NOT_FOUND, "the image has no file %s", path);

	uint64_t whole = inode.xtra.reg.file_size;
	sqfs_off_t size = (sqfs_off_t)(whole < max_bytes ? whole : max_bytes);
	char *room = buffer_reserve(out, (size_t)size);
	if (size && sqfs_read_range(fs, &inode, 0, &size, room) != SQFS_OK)
		return error_set(err, ERROR_INVALID, "the image's %s is damaged", path);
	buffer_commit(out, (size_t)size);
	return 0;
}

int squashfs_read(int fd, const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
	sqfs fs;

	if (sqfs_init(&fs, fd, 0) != SQFS_OK)
		return error_set(err, ERROR_INVALID, "the image is damaged");
	int status = read_file(&fs, path, max_bytes, out, err);
	sqfs_destroy(&fs);
	return status;
}

const char *squashfs_real_name(struct arena *arena, int fd, const char *path)
{
	sqfs_inode inode;
	sqfs fs;

	if (sqfs_init(&fs, fd, 0) != SQFS_OK)
		return NULL;
	const char *name = find_file(arena, &fs, path, &inode);
	sqfs_destroy(&fs);
	return name;
}

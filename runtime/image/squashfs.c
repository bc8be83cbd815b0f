/* squashfs.c - looking at a few files inside a squashfs file. */
#include "image/squashfs.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "squash/listing.h"

enum { MAX_LINKS = 40, MAX_DEPTH = 64 };

struct lookup {
	struct arena *arena;
	struct volume *volume;
	struct node trail[MAX_DEPTH]; /* from the root to where the lookup stands */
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

static bool follow_link(struct lookup *lookup, const struct node *link)
{
	char target[PATH_MAX];
	struct error ignored;

	if (++lookup->links > MAX_LINKS ||
	    node_read_link(lookup->volume, link, target, &ignored) < 0)
		return false;
	if (target[0] == '/')
		lookup->depth = 0;
	lookup->rest =
		arena_format(lookup->arena, "%s/%s", target, lookup->rest ? lookup->rest : "");
	return true;
}

static bool step(struct lookup *lookup, const char *name)
{
	const struct node *here = &lookup->trail[lookup->depth];
	struct error ignored;
	struct entry entry;
	struct node next;

	if (!*name || strcmp(name, ".") == 0)
		return true;
	if (strcmp(name, "..") == 0) {
		lookup->depth -= lookup->depth > 0;
		return true;
	}
	if (!S_ISDIR(here->mode) || lookup->depth + 1 == MAX_DEPTH ||
	    listing_find(lookup->volume, here, name, &entry, &ignored) <= 0 ||
	    node_get(lookup->volume, entry.reference, &next, &ignored) < 0)
		return false;
	if (S_ISLNK(next.mode))
		return follow_link(lookup, &next);
	lookup->trail[++lookup->depth] = next;
	lookup->name = name;
	return true;
}

/* Returns the file's own name, or NULL. */
static const char *find_file(struct arena *arena, struct volume *volume, const char *path,
                             struct node *out)
{
	struct lookup lookup = { .arena = arena,
		                 .volume = volume,
		                 .rest = arena_text(arena, path) };

	if (node_get_root(volume, &lookup.trail[0], &(struct error){ 0 }) < 0)
		return NULL;
	while (lookup.rest)
		if (!step(&lookup, strsep(&lookup.rest, "/")))
			return NULL;
	*out = lookup.trail[lookup.depth];
	return S_ISREG(out->mode) ? lookup.name : NULL;
}

int squashfs_read(int fd, const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_VOLUME struct volume volume = { 0 };
	struct node file;

	if (volume_open(fd, &volume, err) < 0)
		return -1;
	if (!find_file(&arena, &volume, path, &file))
		return error_set(err, ERROR_NOT_FOUND, "the image has no file %s", path);

	const size_t size = (size_t)MIN(file.size, max_bytes);
	if (node_read(&volume, &file, &(struct bookmark){ 0 }, 0, buffer_reserve(out, size), size,
	              err) < 0)
		return error_wrap(err, "read %s", path);
	buffer_commit(out, size);
	return 0;
}

const char *squashfs_real_name(struct arena *arena, int fd, const char *path)
{
	AUTO_VOLUME struct volume volume = { 0 };
	struct error ignored;
	struct node file;

	return volume_open(fd, &volume, &ignored) < 0 ? NULL
	                                              : find_file(arena, &volume, path, &file);
}

/* repack.c - copying a packed tree, with the base's blocks in the place of its placeholders. */
#include "image/archive/repack.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/confine.h"
#include "image/archive/layer.h"
#include "image/archive/squashfs_writer.h"
#include "squash/walk.h"

enum { NOBODY = 65534 };

struct source {
	struct volume volume;
	uint32_t *fragment_numbers; /* by its own number: the number in the new image, plus one */
	struct string_map extents;  /* by position and size: the position in the new image */
};

/* A block that small files share, and the parts of it that the new image has a use for. */
struct fragment {
	struct source *source;
	uint32_t number;
	struct {
		struct fragment_part {
			size_t offset, size;
		} * items;
		size_t count;
	} parts;
};

struct repack {
	int fds[3]; /* the base, the packed tree and the new image */
	uint64_t max_bytes;
	struct arena arena;
	struct source base, packed;
	uint64_t *base_references, *references; /* by inode number, less one */
	struct buffer *members;                 /* of the directory that is being copied */
	struct {
		struct fragment *items;
		size_t count;
	} fragments;
	struct squashfs_writer writer;
};

static char block[SQUASHFS_FILE_MAX_SIZE], old_block[SQUASHFS_FILE_MAX_SIZE];

static int open_source(struct repack *repack, int fd, struct source *out, struct error *err)
{
	if (volume_open(fd, &out->volume, err) < 0)
		return -1;
	out->fragment_numbers =
		arena_alloc(&repack->arena, (size_t)out->volume.fs.sb.fragments * sizeof(uint32_t));
	return 0;
}

static int index_entry(struct volume_walk *walk, const struct visited_entry *found,
                       struct error *err)
{
	uint64_t *references = walk->context;

	references[found->node.number - 1] = found->entry.reference;
	return S_ISDIR(found->node.mode) ? walk_directory(walk, &found->node, err) : 0;
}

static int index_base(struct repack *repack, struct error *err)
{
	struct volume_walk walk = { .volume = &repack->base.volume, .visit = index_entry };
	struct node root;

	walk.context = repack->base_references =
		arena_alloc(&repack->arena, walk.volume->fs.sb.inodes * sizeof(uint64_t));
	return walk_volume(&walk, &root, err);
}

static int read_block(const struct repack *repack, const struct source *source, uint64_t position,
                      size_t size, struct error *err)
{
	if (repack->writer.data_bytes + size > repack->max_bytes)
		return error_set(err, ERROR_REFUSED,
		                 "the image grows past its limit; raise that with --max-size");
	if (size > sizeof(block) ||
	    pread(source->volume.fs.fd, block, size, (off_t)position) != (ssize_t)size)
		return volume_damaged(err, "data block");
	return 0;
}

/* Moves *start to the new image. Files with the same content go on sharing it. */
static int copy_extent(struct repack *repack, struct source *source, uint64_t *start, uint64_t size,
                       struct error *err)
{
	const char *key = arena_format(&repack->arena, "%" PRIu64 "+%" PRIu64, *start, size);
	const char *copied = string_map_get(&source->extents, key);
	uint64_t from = *start;

	*start = copied ? strtoull(copied, NULL, 10) : squashfs_writer_position(&repack->writer);
	if (copied)
		return 0;
	string_map_set(&source->extents, key, arena_format(&repack->arena, "%" PRIu64, *start));
	for (size_t step; size; from += step, size -= step) {
		step = (size_t)MIN(size, sizeof(block));
		if (read_block(repack, source, from, step, err) < 0 ||
		    squashfs_writer_add_data(&repack->writer, block, step, err) < 0)
			return -1;
	}
	return 0;
}

static int keep_fragment_part(struct repack *repack, struct source *source, struct node *node,
                              struct error *err)
{
	const struct squashfs_super_block *super = &source->volume.fs.sb;
	const uint32_t old = node->file.fragment;

	if (old >= super->fragments)
		return volume_damaged(err, "fragment");
	if (!source->fragment_numbers[old]) {
		*LIST_ADD(&repack->arena, &repack->fragments) =
			(struct fragment){ .source = source, .number = old };
		source->fragment_numbers[old] = (uint32_t)repack->fragments.count;
	}
	node->file.fragment = source->fragment_numbers[old] - 1;

	struct fragment *fragment = &repack->fragments.items[node->file.fragment];
	*LIST_ADD(&repack->arena, &fragment->parts) =
		(struct fragment_part){ node->file.fragment_offset,
		                        node->size % super->block_size };
	return 0;
}

static int fill_placeholder(struct repack *repack, struct node *node, struct error *err)
{
	struct volume *base = &repack->base.volume;
	const uint32_t number = node->mtime;
	struct node original;

	if (number == 0 || number > base->fs.sb.inodes ||
	    node_get(base, repack->base_references[number - 1], &original, err) < 0 ||
	    !S_ISREG(original.mode) || original.number != number)
		return volume_damaged(err, "inode number");
	original.mode = node->mode & ~LAYER_PLACEHOLDER;
	original.number = node->number;
	original.links = node->links;
	*node = original;
	return 0;
}

static int copy_file(struct repack *repack, struct node *node, struct buffer *headers,
                     struct error *err)
{
	struct source *source = node->mode & LAYER_PLACEHOLDER ? &repack->base : &repack->packed;
	const uint32_t block_bytes = source->volume.fs.sb.block_size;
	uint64_t stored_bytes = 0;
	uint32_t header;

	if (source == &repack->base && fill_placeholder(repack, node, err) < 0)
		return -1;

	const bool has_fragment = node->file.fragment != SQUASHFS_INVALID_FRAG;
	for (uint64_t left = (node->size + (has_fragment ? 0 : block_bytes - 1)) / block_bytes;
	     left; left--) {
		if (volume_read_metadata(&source->volume, &node->rest, &header, sizeof(header),
		                         err) < 0)
			return -1;
		buffer_add(headers, &header, sizeof(header));
		stored_bytes += le32toh(header) % SQUASHFS_COMPRESSED_BIT_BLOCK;
	}
	if (copy_extent(repack, source, &node->file.start, stored_bytes, err) < 0)
		return -1;
	return has_fragment ? keep_fragment_part(repack, source, node, err) : 0;
}

static int copy_node(struct volume_walk *walk, struct node node, struct error *err)
{
	struct repack *repack = walk->context;
	struct buffer *siblings = repack->members;
	AUTO_BUFFER struct buffer rest = { 0 };
	int status = 0;

	repack->members = &rest;
	if (S_ISDIR(node.mode))
		status = walk_directory(walk, &node, err);
	else if (S_ISREG(node.mode))
		status = copy_file(repack, &node, &rest, err);
	else if (S_ISLNK(node.mode) &&
	         (status = node_read_link(walk->volume, &node, block, err)) == 0)
		buffer_add(&rest, block, (size_t)node.size);
	repack->members = siblings;
	if (status < 0)
		return -1;
	repack->references[node.number - 1] =
		squashfs_writer_add_inode(&repack->writer, &node, &rest);
	return 0;
}

static int copy_entry(struct volume_walk *walk, const struct visited_entry *found,
                      struct error *err)
{
	struct repack *repack = walk->context;
	struct entry member = found->entry;

	if (!found->again && copy_node(walk, found->node, err) < 0)
		return -1;
	member.number = found->node.number;
	member.reference = repack->references[member.number - 1];
	buffer_add(repack->members, &member, sizeof(member));
	return 0;
}

/* Fills `block` with the parts of `old_block` that are kept, and with zeros between them. */
static bool gather_parts(const struct fragment *fragment, size_t size)
{
	memset(block, 0, size);
	for (size_t i = 0; i < fragment->parts.count; i++) {
		const struct fragment_part *part = &fragment->parts.items[i];

		if (part->offset > size || part->size > size - part->offset)
			return false;
		memcpy(block + part->offset, old_block + part->offset, part->size);
	}
	return true;
}

/* A removed file may be a secret, so a block that held one is compressed again without it. */
static int copy_fragment(struct repack *repack, const struct fragment *fragment, struct error *err)
{
	struct volume *volume = &fragment->source->volume;
	struct squashfs_fragment_entry entry;

	if (node_find_fragment(volume, fragment->number, &entry, err) < 0)
		return -1;

	const ssize_t size =
		volume_read_block(volume, entry.start_block, entry.size, old_block, err);
	if (size < 0)
		return -1;
	if (!gather_parts(fragment, (size_t)size))
		return volume_damaged(err, "fragment");
	if (memcmp(block, old_block, (size_t)size) != 0)
		return squashfs_writer_add_fragment(&repack->writer, block, (size_t)size, err);
	if (read_block(repack, fragment->source, entry.start_block,
	               entry.size % SQUASHFS_COMPRESSED_BIT_BLOCK, err) < 0)
		return -1;
	return squashfs_writer_add_stored_fragment(&repack->writer, block, entry.size, err);
}

static int write_image(struct repack *repack, struct error *err)
{
	struct volume_walk walk = { &repack->packed.volume, copy_entry, repack,
		                    .shows_fifos = true };
	const struct squashfs_super_block *super = &walk.volume->fs.sb;
	AUTO_BUFFER struct buffer members = { 0 };
	struct node root;

	if (open_source(repack, repack->fds[0], &repack->base, err) < 0 ||
	    open_source(repack, repack->fds[1], &repack->packed, err) < 0 ||
	    index_base(repack, err) < 0)
		return -1;
	repack->writer =
		(struct squashfs_writer){ .fd = repack->fds[2], .block_bytes = super->block_size };
	repack->references = arena_alloc(&repack->arena, super->inodes * sizeof(uint64_t));
	repack->members = &members;
	if (walk_volume(&walk, &root, err) < 0)
		return -1;

	const uint64_t reference = squashfs_writer_add_inode(&repack->writer, &root, &members);
	repack->references[root.number - 1] = reference;
	for (size_t i = 0; i < repack->fragments.count; i++)
		if (copy_fragment(repack, &repack->fragments.items[i], err) < 0)
			return -1;
	return squashfs_writer_finish(&repack->writer, reference, repack->references, super->inodes,
	                              err);
}

static void close_source(struct source *source)
{
	volume_close(&source->volume);
	string_map_free(&source->extents);
}

static int run_repack(void *context, int channel, struct error *err)
{
	struct repack *repack = context;
	const int status = write_image(repack, err);

	(void)channel;
	squashfs_writer_free(&repack->writer);
	close_source(&repack->base);
	close_source(&repack->packed);
	arena_free(&repack->arena);
	return status;
}

int repack_image(int base_fd, int packed_fd, int out_fd, uint64_t max_bytes, struct error *err)
{
	struct repack repack = { .fds = { base_fd, packed_fd, out_fd }, .max_bytes = max_bytes };
	const struct confined_task task = { .run = run_repack,
		                            .context = &repack,
		                            .fds = repack.fds,
		                            .fd_count = ARRAY_SIZE(repack.fds) };
	struct confined_child child;

	if (volume_validate(base_fd, err) < 0 || volume_validate(packed_fd, err) < 0 ||
	    confine_start(&(struct confinement){ .uid = NOBODY, .gid = NOBODY }, &task, &child,
	                  err) < 0)
		return -1;
	return confine_wait(&child, err);
}

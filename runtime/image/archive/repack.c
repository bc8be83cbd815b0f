/* repack.c - copying a packed tree, with the base's blocks in the place of its placeholders. */
#include "image/archive/repack.h"

#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/confine.h"
#include "image/archive/layer.h"
#include "image/archive/squashfs_tar.h"
#include "image/archive/squashfs_writer.h"

enum { MAX_DEPTH = PATH_MAX / 2, NOBODY = 65534 };

struct source {
	sqfs fs;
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
	bool *is_written;                       /* likewise */
	struct {
		struct fragment *items;
		size_t count;
	} fragments;
	struct squashfs_writer writer;
};

static char block[SQUASHFS_FILE_MAX_SIZE];

static int open_source(struct repack *repack, int fd, struct source *out, struct error *err)
{
	if (sqfs_init(&out->fs, fd, 0) != SQFS_OK)
		return squashfs_damaged(err);
	out->fragment_numbers =
		arena_alloc(&repack->arena, (size_t)out->fs.sb.fragments * sizeof(uint32_t));
	return 0;
}

static bool has_inode(const struct source *source, uint32_t number)
{
	return number > 0 && number <= source->fs.sb.inodes;
}

static int index_base(struct repack *repack, struct error *err)
{
	__attribute__((cleanup(sqfs_traverse_close))) sqfs_traverse walk;
	sqfs *fs = &repack->base.fs;
	sqfs_err outcome = sqfs_traverse_open(&walk, fs, sqfs_inode_root(fs));
	sqfs_inode inode;

	repack->base_references = arena_alloc(&repack->arena, fs->sb.inodes * sizeof(uint64_t));
	while (outcome == SQFS_OK && sqfs_traverse_next(&walk, &outcome)) {
		if (walk.dir_end)
			continue;

		uint64_t reference = sqfs_dentry_inode(&walk.entry);
		if (sqfs_inode_get(fs, &inode, reference) != SQFS_OK ||
		    !has_inode(&repack->base, inode.base.inode_number))
			return squashfs_damaged(err);
		repack->base_references[inode.base.inode_number - 1] = reference;
	}
	return outcome == SQFS_OK ? 0 : squashfs_damaged(err);
}

static int read_block(const struct repack *repack, const struct source *source, uint64_t position,
                      size_t size, struct error *err)
{
	if (repack->writer.data_bytes + size > repack->max_bytes)
		return error_set(err, ERROR_REFUSED,
		                 "the image grows past its limit; raise that with --max-size");
	if (size > sizeof(block) ||
	    pread(source->fs.fd, block, size, (off_t)position) != (ssize_t)size)
		return squashfs_damaged(err);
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

static int keep_fragment_part(struct repack *repack, struct source *source, sqfs_inode *file,
                              struct error *err)
{
	const uint32_t old = file->xtra.reg.frag_idx;

	if (old >= source->fs.sb.fragments)
		return squashfs_damaged(err);
	if (!source->fragment_numbers[old]) {
		*LIST_ADD(&repack->arena, &repack->fragments) =
			(struct fragment){ .source = source, .number = old };
		source->fragment_numbers[old] = (uint32_t)repack->fragments.count;
	}
	file->xtra.reg.frag_idx = source->fragment_numbers[old] - 1;

	struct fragment *fragment = &repack->fragments.items[file->xtra.reg.frag_idx];
	*LIST_ADD(&repack->arena, &fragment->parts) =
		(struct fragment_part){ file->xtra.reg.frag_off,
		                        file->xtra.reg.file_size % source->fs.sb.block_size };
	return 0;
}

static int fill_placeholder(struct repack *repack, sqfs_inode *file, struct error *err)
{
	const uint32_t number = file->base.mtime;
	sqfs_inode original;

	if (!has_inode(&repack->base, number) ||
	    sqfs_inode_get(&repack->base.fs, &original, repack->base_references[number - 1]) !=
	            SQFS_OK ||
	    !S_ISREG(original.base.mode) || original.base.inode_number != number)
		return squashfs_damaged(err);
	file->base.mode &= ~LAYER_PLACEHOLDER;
	file->base.mtime = original.base.mtime;
	file->xtra = original.xtra;
	file->next = original.next;
	return 0;
}

static int copy_file(struct repack *repack, sqfs_inode *file, struct buffer *headers,
                     struct error *err)
{
	struct source *source =
		file->base.mode & LAYER_PLACEHOLDER ? &repack->base : &repack->packed;
	uint64_t stored_bytes = 0;
	uint32_t header;

	if (source == &repack->base && fill_placeholder(repack, file, err) < 0)
		return -1;
	for (size_t left = sqfs_blocklist_count(&source->fs, file); left; left--) {
		if (sqfs_md_read(&source->fs, &file->next, &header, sizeof(header)) != SQFS_OK)
			return squashfs_damaged(err);
		buffer_add(headers, &header, sizeof(header));
		stored_bytes += le32toh(header) % SQUASHFS_COMPRESSED_BIT_BLOCK;
	}
	if (copy_extent(repack, source, &file->xtra.reg.start_block, stored_bytes, err) < 0)
		return -1;
	return file->xtra.reg.frag_idx == SQUASHFS_INVALID_FRAG
	               ? 0
	               : keep_fragment_part(repack, source, file, err);
}

static int read_target(sqfs *fs, sqfs_inode *link, struct buffer *out, struct error *err)
{
	size_t size = PATH_MAX;

	if (sqfs_readlink(fs, link, buffer_reserve(out, size), &size) != SQFS_OK)
		return squashfs_damaged(err);
	buffer_commit(out, link->xtra.symlink_size);
	return 0;
}

/* Turns member->reference from the packed tree's into the new image's. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static int copy_member(struct repack *repack, struct squashfs_member *member, size_t depth,
                       struct error *err)
{
	AUTO_BUFFER struct buffer rest = { 0 };
	sqfs *fs = &repack->packed.fs;
	sqfs_inode inode;

	if (depth > MAX_DEPTH)
		return error_set(err, ERROR_REFUSED, "the image is more than %d directories deep",
		                 MAX_DEPTH);
	if (sqfs_inode_get(fs, &inode, member->reference) != SQFS_OK ||
	    !has_inode(&repack->packed, inode.base.inode_number))
		return squashfs_damaged(err);
	member->number = inode.base.inode_number;
	member->reference = repack->references[member->number - 1];
	if (repack->is_written[member->number - 1]) /* a hard link */
		return 0;
	if ((S_ISREG(inode.base.mode) && copy_file(repack, &inode, &rest, err) < 0) ||
	    (S_ISLNK(inode.base.mode) && read_target(fs, &inode, &rest, err) < 0))
		return -1;
	if (S_ISDIR(inode.base.mode)) {
		struct squashfs_member child = { 0 };
		sqfs_dir_entry entry;
		sqfs_dir dir;
		sqfs_err outcome = sqfs_dir_open(fs, &inode, &dir, 0);

		sqfs_dentry_init(&entry, child.name);
		while (outcome == SQFS_OK && sqfs_dir_next(fs, &dir, &entry, &outcome)) {
			child.name[sqfs_dentry_name_size(&entry)] = '\0';
			child.type = sqfs_dentry_type(&entry);
			child.reference = sqfs_dentry_inode(&entry);
			if (copy_member(repack, &child, depth + 1, err) < 0)
				return -1;
			buffer_add(&rest, &child, sizeof(child));
		}
		if (outcome != SQFS_OK)
			return squashfs_damaged(err);
	}
	member->reference = squashfs_writer_add_inode(&repack->writer, &inode, &rest);
	repack->references[member->number - 1] = member->reference;
	repack->is_written[member->number - 1] = true;
	return 0;
}

/* Fills `block` with the parts that are kept, and with zeros between them. */
static bool gather_parts(const struct fragment *fragment, const sqfs_block *content)
{
	memset(block, 0, content->size);
	for (size_t i = 0; i < fragment->parts.count; i++) {
		const struct fragment_part *part = &fragment->parts.items[i];

		if (part->offset > content->size || part->size > content->size - part->offset)
			return false;
		memcpy(block + part->offset, (char *)content->data + part->offset, part->size);
	}
	return content->size > 0;
}

/* A removed file may be a secret, so a block that held one is compressed again without it. */
static int copy_fragment(struct repack *repack, const struct fragment *fragment, struct error *err)
{
	sqfs *fs = &fragment->source->fs;
	struct squashfs_fragment_entry entry;
	sqfs_block *content;

	if (sqfs_frag_entry(fs, &entry, fragment->number) != SQFS_OK ||
	    entry.size % SQUASHFS_COMPRESSED_BIT_BLOCK > fs->sb.block_size ||
	    sqfs_data_block_read(fs, (off_t)entry.start_block, entry.size, &content) != SQFS_OK)
		return squashfs_damaged(err);

	const size_t size = content->size;
	const bool is_sound = gather_parts(fragment, content);
	const bool is_whole = memcmp(block, content->data, size) == 0;
	sqfs_block_dispose(content);
	if (!is_sound)
		return squashfs_damaged(err);
	if (!is_whole)
		return squashfs_writer_add_fragment(&repack->writer, block, size, err);
	if (read_block(repack, fragment->source, entry.start_block,
	               entry.size % SQUASHFS_COMPRESSED_BIT_BLOCK, err) < 0)
		return -1;
	return squashfs_writer_add_stored_fragment(&repack->writer, block, entry.size, err);
}

static int write_image(struct repack *repack, struct error *err)
{
	const struct squashfs_super_block *super = &repack->packed.fs.sb;

	if (open_source(repack, repack->fds[0], &repack->base, err) < 0 ||
	    open_source(repack, repack->fds[1], &repack->packed, err) < 0 ||
	    index_base(repack, err) < 0)
		return -1;
	repack->writer =
		(struct squashfs_writer){ .fd = repack->fds[2], .block_bytes = super->block_size };
	repack->references = arena_alloc(&repack->arena, super->inodes * sizeof(uint64_t));
	repack->is_written = arena_alloc(&repack->arena, super->inodes * sizeof(bool));

	struct squashfs_member root = { .reference = super->root_inode };
	if (copy_member(repack, &root, 0, err) < 0)
		return -1;
	for (size_t i = 0; i < repack->fragments.count; i++)
		if (copy_fragment(repack, &repack->fragments.items[i], err) < 0)
			return -1;
	return squashfs_writer_finish(&repack->writer, root.reference, repack->references,
	                              super->inodes, err);
}

static void close_source(struct source *source)
{
	if (source->fragment_numbers)
		sqfs_destroy(&source->fs);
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

	if (confine_start(&(struct confinement){ .uid = NOBODY, .gid = NOBODY }, &task, &child,
	                  err) < 0)
		return -1;
	return confine_wait(&child, err);
}

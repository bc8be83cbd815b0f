/* squashfs_writer.c - the layout of squashfs 4.0, as Linux's filesystems/squashfs.rst gives it. */
#include "image/archive/squashfs_writer.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
	COMPRESSION_LEVEL = 3,
	NO_XATTRS_FLAG = 9,
	MAX_RUN_ENTRIES = 256,
	DEVICE_BLOCK_BYTES = 4096, /* a loop device leaves out a last block that is not whole */
};

/* Appends the data, compressed if that makes it smaller. Returns whether it did. */
static bool add_compressed(struct squashfs_writer *writer, const void *data, size_t size,
                           struct buffer *out)
{
	if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
		abort();

	size_t packed = ZSTD_compressCCtx(writer->compressor, buffer_reserve(out, size), size - 1,
	                                  data, size, COMPRESSION_LEVEL);
	if (ZSTD_isError(packed)) {
		buffer_add(out, data, size);
		return false;
	}
	buffer_commit(out, packed);
	return true;
}

static void end_block(struct squashfs_writer *writer, struct squashfs_table *table)
{
	AUTO_BUFFER struct buffer block = { 0 };

	if (!table->pending.size)
		return;

	bool compressed = add_compressed(writer, table->pending.data, table->pending.size, &block);
	uint16_t header = htole16(block.size | (compressed ? 0 : SQUASHFS_COMPRESSED_BIT));
	buffer_add(&table->stored, &header, sizeof(header));
	buffer_add(&table->stored, block.data, block.size);
	table->pending.size = 0;
}

static void append(struct squashfs_writer *writer, struct squashfs_table *table, const void *data,
                   size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, SQUASHFS_METADATA_SIZE - table->pending.size);
		buffer_add(&table->pending, (const char *)data + done, step);
		if (table->pending.size == SQUASHFS_METADATA_SIZE)
			end_block(writer, table);
	}
}

uint64_t squashfs_writer_position(const struct squashfs_writer *writer)
{
	return sizeof(struct squashfs_super_block) + writer->data_bytes;
}

static int write_at(int fd, uint64_t position, const void *data, size_t size, struct error *err)
{
	if (lseek(fd, (off_t)position, SEEK_SET) < 0 || file_write_fd(fd, data, size) < 0)
		return error_errno(err, "write the image");
	return 0;
}

int squashfs_writer_add_data(struct squashfs_writer *writer, const void *data, size_t size,
                             struct error *err)
{
	uint64_t position = squashfs_writer_position(writer);

	writer->data_bytes += size;
	return write_at(writer->fd, position, data, size, err);
}

int squashfs_writer_add_stored_fragment(struct squashfs_writer *writer, const void *data,
                                        uint32_t header, struct error *err)
{
	const struct squashfs_fragment_entry entry = {
		.start_block = htole64(squashfs_writer_position(writer)), .size = htole32(header)
	};

	buffer_add(&writer->fragments, &entry, sizeof(entry));
	return squashfs_writer_add_data(writer, data, header % SQUASHFS_COMPRESSED_BIT_BLOCK, err);
}

int squashfs_writer_add_fragment(struct squashfs_writer *writer, const void *data, size_t size,
                                 struct error *err)
{
	AUTO_BUFFER struct buffer block = { 0 };
	uint32_t flag =
		add_compressed(writer, data, size, &block) ? 0 : SQUASHFS_COMPRESSED_BIT_BLOCK;

	return squashfs_writer_add_stored_fragment(writer, block.data, (uint32_t)block.size | flag,
	                                           err);
}

static uint16_t basic_type(mode_t mode)
{
	return S_ISDIR(mode)   ? SQUASHFS_DIR_TYPE
	       : S_ISREG(mode) ? SQUASHFS_REG_TYPE
	       : S_ISLNK(mode) ? SQUASHFS_SYMLINK_TYPE
	                       : SQUASHFS_FIFO_TYPE;
}

/* Adds the members from `first` that can share a header, and returns their count. Such a run ends
 * with the metadata block in which it began, so that the index can point into the next. */
static size_t add_run(struct squashfs_writer *writer, const struct entry *first, size_t left,
                      uint32_t *listing_bytes)
{
	struct squashfs_table *table = &writer->directories;
	struct squashfs_dir_header header = { .start_block = htole32(first->reference >> 16),
		                              .inode_number = htole32(first->number) };
	AUTO_BUFFER struct buffer entries = { 0 };
	size_t count = 0;

	for (const struct entry *member = first; count < MIN(left, MAX_RUN_ENTRIES);
	     member++, count++) {
		int64_t distance = (int64_t)member->number - first->number;
		size_t name_size = strlen(member->name);
		const struct squashfs_dir_entry entry = { htole16(member->reference),
			                                  htole16(distance),
			                                  htole16(basic_type(member->type)),
			                                  htole16(name_size - 1) };

		if (member->reference >> 16 != first->reference >> 16 || distance < INT16_MIN ||
		    distance > INT16_MAX ||
		    table->pending.size + entries.size >= SQUASHFS_METADATA_SIZE)
			break;
		buffer_add(&entries, &entry, sizeof(entry));
		buffer_add(&entries, member->name, name_size);
	}
	header.count = htole32(count - 1);
	append(writer, table, &header, sizeof(header));
	append(writer, table, entries.data, entries.size);
	*listing_bytes += sizeof(header) + entries.size;
	return count;
}

static void add_directory(struct squashfs_writer *writer, const struct node *node,
                          const struct buffer *members, struct buffer *out)
{
	const struct entry *member = (const struct entry *)members->data;
	const struct squashfs_table *table = &writer->directories;
	size_t left = members->size / sizeof(*member), indexed_block = table->stored.size;
	struct squashfs_ldir_inode stored = { .nlink = htole32(node->links),
		                              .start_block = htole32(table->stored.size),
		                              .parent_inode = htole32(node->directory.parent),
		                              .offset = htole16(table->pending.size),
		                              .xattr = SQUASHFS_INVALID_XATTR };
	AUTO_BUFFER struct buffer index = { 0 };
	uint32_t listing_bytes = 0;
	uint16_t index_count = 0;

	for (size_t count; left; member += count, left -= count) {
		if (table->stored.size != indexed_block && index_count < UINT16_MAX) {
			const struct squashfs_dir_index entry = {
				htole32(listing_bytes), htole32(table->stored.size),
				htole32(strlen(member->name) - 1)
			};
			buffer_add(&index, &entry, sizeof(entry));
			buffer_add_text(&index, member->name);
			indexed_block = table->stored.size;
			index_count++;
		}
		count = add_run(writer, member, left, &listing_bytes);
	}
	stored.file_size = htole32(listing_bytes + 3); /* the format counts "." and ".." so */
	stored.i_count = htole16(index_count);
	buffer_add(out, &stored, sizeof(stored));
	if (index.size)
		buffer_add(out, index.data, index.size);
}

static void add_file(const struct squashfs_writer *writer, const struct node *node,
                     const struct buffer *headers, struct buffer *out)
{
	uint64_t size = node->size, hole_bytes = 0;

	BUFFER_FOR_EACH (const uint32_t, header, headers)
		hole_bytes += *header ? 0 : writer->block_bytes;

	const struct squashfs_lreg_inode stored = {
		.start_block = htole64(node->file.start),
		.file_size = htole64(size),
		/* Always less than the size, as mksquashfs has it. */
		.sparse = htole64(size ? MIN(hole_bytes, size - 1) : 0),
		.nlink = htole32(node->links),
		.fragment = htole32(node->file.fragment),
		.offset = htole32(node->file.fragment_offset),
		.xattr = SQUASHFS_INVALID_XATTR,
	};
	buffer_add(out, &stored, sizeof(stored));
}

uint64_t squashfs_writer_add_inode(struct squashfs_writer *writer, const struct node *node,
                                   const struct buffer *rest)
{
	const uint64_t reference =
		(uint64_t)writer->inodes.stored.size << 16 | writer->inodes.pending.size;
	const mode_t mode = node->mode;
	struct squashfs_base_inode base = { .mode = htole16(mode & ALLPERMS),
		                            .mtime = htole32(node->mtime),
		                            .inode_number = htole32(node->number) };
	AUTO_BUFFER struct buffer stored = { 0 };

	if (S_ISDIR(mode)) {
		base.inode_type = htole16(SQUASHFS_LDIR_TYPE);
		add_directory(writer, node, rest, &stored);
	} else if (S_ISREG(mode)) {
		base.inode_type = htole16(SQUASHFS_LREG_TYPE);
		add_file(writer, node, rest, &stored);
	} else {
		const struct squashfs_symlink_inode link = { .nlink = htole32(node->links),
			                                     .symlink_size = htole32(rest->size) };
		base.inode_type = htole16(basic_type(mode));
		buffer_add(&stored, &link,
		           S_ISLNK(mode) ? sizeof(link) : sizeof(struct squashfs_ipc_inode));
	}
	memcpy(stored.data, &base, sizeof(base)); /* every type of inode begins with it */
	append(writer, &writer->inodes, stored.data, stored.size);
	if (!S_ISDIR(mode))
		append(writer, &writer->inodes, rest->data, rest->size);
	return reference;
}

/* Appends to `tail`, which will follow the data. Returns the table's position, as it is stored. */
static uint64_t place_table(struct squashfs_writer *writer, struct squashfs_table *table,
                            struct buffer *tail)
{
	uint64_t position = squashfs_writer_position(writer) + tail->size;

	end_block(writer, table);
	if (table->stored.size)
		buffer_add(tail, table->stored.data, table->stored.size);
	buffer_free(&table->stored);
	buffer_free(&table->pending);
	return htole64(position);
}

/* The same for an array, which is found by a list of the positions of its blocks. */
static uint64_t place_array(struct squashfs_writer *writer, const struct buffer *array,
                            struct buffer *tail)
{
	struct squashfs_table block = { 0 }, positions = { 0 };

	for (size_t done = 0; done < array->size; done += SQUASHFS_METADATA_SIZE) {
		append(writer, &block, array->data + done,
		       MIN(array->size - done, SQUASHFS_METADATA_SIZE));

		uint64_t position = place_table(writer, &block, tail);
		buffer_add(&positions.stored, &position, sizeof(position));
	}
	return place_table(writer, &positions, tail);
}

int squashfs_writer_finish(struct squashfs_writer *writer, uint64_t root,
                           const uint64_t *references, uint32_t inode_count, struct error *err)
{
	AUTO_BUFFER struct buffer tail = { 0 }, exported = { 0 }, ids = { 0 };
	struct squashfs_super_block super = {
		.s_magic = htole32(SQUASHFS_MAGIC),
		.inodes = htole32(inode_count),
		.block_size = htole32(writer->block_bytes),
		.fragments =
			htole32(writer->fragments.size / sizeof(struct squashfs_fragment_entry)),
		.compression = htole16(ZSTD_COMPRESSION),
		.block_log = htole16(ffs((int)writer->block_bytes) - 1),
		.flags = htole16(1 << SQUASHFS_DUPLICATE | 1 << SQUASHFS_EXPORT |
		                 1 << NO_XATTRS_FLAG),
		.no_ids = htole16(1),
		.s_major = htole16(SQUASHFS_MAJOR),
		.root_inode = htole64(root),
		.xattr_id_table_start = UINT64_MAX,
	};

	for (uint32_t i = 0; i < inode_count; i++)
		buffer_add(&exported, &(uint64_t){ htole64(references[i]) }, sizeof(uint64_t));
	buffer_add(&ids, &(uint32_t){ 0 }, sizeof(uint32_t));

	/* The kernel insists on this order. */
	super.inode_table_start = place_table(writer, &writer->inodes, &tail);
	super.directory_table_start = place_table(writer, &writer->directories, &tail);
	super.fragment_table_start = place_array(writer, &writer->fragments, &tail);
	super.lookup_table_start = place_array(writer, &exported, &tail);
	super.id_table_start = place_array(writer, &ids, &tail);

	uint64_t used = squashfs_writer_position(writer) + tail.size;
	size_t padding = (size_t)(roundup(used, DEVICE_BLOCK_BYTES) - used);
	super.bytes_used = htole64(used);
	memset(buffer_reserve(&tail, padding), 0, padding);
	if (squashfs_writer_add_data(writer, tail.data, tail.size + padding, err) < 0)
		return -1;
	return write_at(writer->fd, 0, &super, sizeof(super), err);
}

void squashfs_writer_free(struct squashfs_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
	buffer_free(&writer->inodes.stored);
	buffer_free(&writer->inodes.pending);
	buffer_free(&writer->directories.stored);
	buffer_free(&writer->directories.pending);
	buffer_free(&writer->fragments);
}

/* node.c - reading inodes and the content of files. */
#include "squash/node.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* Where time_t has 32 bits, a later time would turn into one long past. */
#define LATEST_TIME (sizeof(time_t) > 4 ? UINT32_MAX : INT32_MAX)

union stored_inode {
	struct squashfs_base_inode base;
	struct squashfs_reg_inode file;
	struct squashfs_lreg_inode long_file;
	struct squashfs_dir_inode directory;
	struct squashfs_ldir_inode long_directory;
	struct squashfs_symlink_inode link;
	struct squashfs_dev_inode device;
	struct squashfs_ipc_inode fifo;
};

static void decode_file(const union stored_inode *in, struct node *out)
{
	out->links = 1;
	out->size = le32toh(in->file.file_size);
	out->file.start = le32toh(in->file.start_block);
	out->file.fragment = le32toh(in->file.fragment);
	out->file.fragment_offset = le32toh(in->file.offset);
}

static void decode_long_file(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->long_file.nlink);
	out->size = le64toh(in->long_file.file_size);
	out->file.start = le64toh(in->long_file.start_block);
	out->file.fragment = le32toh(in->long_file.fragment);
	out->file.fragment_offset = le32toh(in->long_file.offset);
}

static void decode_directory(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->directory.nlink);
	out->size = le16toh(in->directory.file_size);
	out->directory.listing.block = le32toh(in->directory.start_block);
	out->directory.listing.offset = le16toh(in->directory.offset);
	out->directory.parent = le32toh(in->directory.parent_inode);
}

static void decode_long_directory(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->long_directory.nlink);
	out->size = le32toh(in->long_directory.file_size);
	out->directory.listing.block = le32toh(in->long_directory.start_block);
	out->directory.listing.offset = le16toh(in->long_directory.offset);
	out->directory.parent = le32toh(in->long_directory.parent_inode);
	out->directory.index_count = le16toh(in->long_directory.i_count);
}

static void decode_link(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->link.nlink);
	out->size = le32toh(in->link.symlink_size);
}

static void decode_device(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->device.nlink);
	out->device = le32toh(in->device.rdev);
}

static void decode_fifo(const union stored_inode *in, struct node *out)
{
	out->links = le32toh(in->fifo.nlink);
}

#define STORED(name) sizeof(struct squashfs_##name##_inode)

static const struct inode_form {
	mode_t type;
	size_t size;
	void (*decode)(const union stored_inode *in, struct node *out);
} forms[] = {
	[SQUASHFS_REG_TYPE] = { S_IFREG, STORED(reg), decode_file },
	[SQUASHFS_LREG_TYPE] = { S_IFREG, STORED(lreg), decode_long_file },
	[SQUASHFS_DIR_TYPE] = { S_IFDIR, STORED(dir), decode_directory },
	[SQUASHFS_LDIR_TYPE] = { S_IFDIR, STORED(ldir), decode_long_directory },
	[SQUASHFS_SYMLINK_TYPE] = { S_IFLNK, STORED(symlink), decode_link },
	[SQUASHFS_LSYMLINK_TYPE] = { S_IFLNK, STORED(symlink), decode_link },
	[SQUASHFS_CHRDEV_TYPE] = { S_IFCHR, STORED(dev), decode_device },
	[SQUASHFS_LCHRDEV_TYPE] = { S_IFCHR, STORED(dev), decode_device },
	[SQUASHFS_FIFO_TYPE] = { S_IFIFO, STORED(ipc), decode_fifo },
	[SQUASHFS_LFIFO_TYPE] = { S_IFIFO, STORED(ipc), decode_fifo },
};

static struct cursor find_inode(const struct volume *volume, uint64_t reference)
{
	return (struct cursor){ volume->fs.sb.inode_table_start + (reference >> 16),
		                reference & 0xffff };
}

int node_get(struct volume *volume, uint64_t reference, struct node *out, struct error *err)
{
	const struct squashfs_super_block *super = &volume->fs.sb;
	struct cursor at = find_inode(volume, reference);
	union stored_inode stored;

	if (volume_read_metadata(volume, &at, &stored, sizeof(stored.base), err) < 0)
		return -1;
	size_t type = le16toh(stored.base.inode_type);
	if (type >= ARRAY_SIZE(forms) || !forms[type].decode)
		return volume_damaged(err, "inode type");
	if (volume_read_metadata(volume, &at, (char *)&stored + sizeof(stored.base),
	                         forms[type].size - sizeof(stored.base), err) < 0)
		return -1;

	*out = (struct node){ .mode = forms[type].type | (le16toh(stored.base.mode) & 01777),
		              .number = le32toh(stored.base.inode_number),
		              .mtime = MIN(le32toh(stored.base.mtime), LATEST_TIME),
		              .rest = at };
	forms[type].decode(&stored, out);
	if (S_ISDIR(out->mode))
		out->directory.listing.block += super->directory_table_start;
	if (out->number == 0 || out->number > super->inodes || out->size > INT64_MAX / 2)
		return volume_damaged(err, "inode");
	return 0;
}

int node_get_root(struct volume *volume, struct node *out, struct error *err)
{
	if (node_get(volume, sqfs_inode_root(&volume->fs), out, err) < 0)
		return -1;
	return S_ISDIR(out->mode) ? 0 : volume_damaged(err, "root directory");
}

int node_read_link(struct volume *volume, const struct node *link, char out[PATH_MAX],
                   struct error *err)
{
	struct cursor at = link->rest;

	if (link->size == 0 || link->size >= PATH_MAX)
		return volume_damaged(err, "symbolic link");
	out[link->size] = '\0';
	return volume_read_metadata(volume, &at, out, (size_t)link->size, err);
}

/* Moves the bookmark to block `index` of the file, adding up the sizes of those before it. */
static int seek_block(struct volume *volume, const struct node *file, struct bookmark *mark,
                      uint64_t index, struct error *err)
{
	if (mark->list.block != file->rest.block || mark->list.offset != file->rest.offset ||
	    mark->index > index)
		*mark = (struct bookmark){ file->rest, file->rest, 0, file->file.start };

	while (mark->index < index) {
		uint32_t headers[512];
		uint64_t left = index - mark->index;
		size_t count = left < ARRAY_SIZE(headers) ? (size_t)left : ARRAY_SIZE(headers);

		if (volume_read_metadata(volume, &mark->at, headers, count * sizeof(*headers), err))
			return -1;
		for (size_t i = 0; i < count; i++)
			mark->position += le32toh(headers[i]) & (SQUASHFS_COMPRESSED_BIT_BLOCK - 1);
		mark->index += count;
	}
	return 0;
}

static int read_marked_block(struct volume *volume, const struct bookmark *mark, size_t offset,
                             char *out, size_t size, struct error *err)
{
	struct cursor at = mark->at;
	uint32_t header;

	if (volume_read_metadata(volume, &at, &header, sizeof(header), err) < 0)
		return -1;
	if (header != 0)
		return volume_read_data(volume, mark->position, le32toh(header), offset, out, size,
		                        err);
	memset(out, 0, size); /* a hole */
	return 0;
}

int node_find_fragment(struct volume *volume, uint32_t number, struct squashfs_fragment_entry *out,
                       struct error *err)
{
	const size_t per_block = SQUASHFS_METADATA_SIZE / sizeof(*out);

	if (number >= volume->fs.sb.fragments)
		return volume_damaged(err, "fragment");

	struct cursor at = { volume->fs.frag_table.blocks[number / per_block],
		             number % per_block * sizeof(*out) };
	if (volume_read_metadata(volume, &at, out, sizeof(*out), err) < 0)
		return -1;
	out->start_block = le64toh(out->start_block);
	out->size = le32toh(out->size);
	return 0;
}

static int read_tail(struct volume *volume, const struct node *file, size_t offset, char *out,
                     size_t size, struct error *err)
{
	struct squashfs_fragment_entry entry = { 0 };

	if (file->file.fragment_offset > volume->fs.sb.block_size)
		return volume_damaged(err, "fragment");
	if (node_find_fragment(volume, file->file.fragment, &entry, err) < 0)
		return -1;
	return volume_read_data(volume, entry.start_block, entry.size,
	                        file->file.fragment_offset + offset, out, size, err);
}

int node_read(struct volume *volume, const struct node *file, struct bookmark *mark,
              uint64_t offset, char *out, size_t size, struct error *err)
{
	const size_t block_size = volume->fs.sb.block_size;

	while (size > 0) {
		uint64_t index = offset / block_size;
		size_t within = (size_t)(offset % block_size);
		size_t part = size < block_size - within ? size : block_size - within;

		if (index == file->size / block_size &&
		    file->file.fragment != SQUASHFS_INVALID_FRAG)
			return read_tail(volume, file, within, out, part, err);
		if (seek_block(volume, file, mark, index, err) < 0 ||
		    read_marked_block(volume, mark, within, out, part, err) < 0)
			return -1;
		offset += part;
		out += part;
		size -= part;
	}
	return 0;
}

int node_read_all(struct volume *volume, const struct node *file, node_sink *sink, void *context,
                  struct error *err)
{
	const size_t room = (size_t)MIN(file->size, SQUASHFS_FILE_MAX_SIZE);
	AUTO_BUFFER struct buffer storage = { 0 };
	char *part = buffer_reserve(&storage, room);
	struct bookmark mark = { 0 };

	for (uint64_t offset = 0; offset < file->size; offset += room) {
		size_t size = (size_t)MIN(file->size - offset, room);

		if (node_read(volume, file, &mark, offset, part, size, err) < 0 ||
		    sink(context, offset, part, size, err) < 0)
			return -1;
	}
	return 0;
}

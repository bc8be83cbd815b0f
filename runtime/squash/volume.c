/* volume.c - the superblock of a squashfs file, and a cache of its blocks. */
#include "squash/volume.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define REMEDY "build, pull or import it again"

int volume_damaged(struct error *err, const char *part)
{
	return error_set(err, ERROR_INVALID, "the image is corrupt (bad %s); " REMEDY, part);
}

static bool is_consistent(const struct squashfs_super_block *super)
{
	uint64_t used = le64toh(super->bytes_used);
	uint64_t directories = le64toh(super->directory_table_start);
	unsigned block_log = le16toh(super->block_log);

	return block_log >= 12 && block_log <= SQUASHFS_FILE_MAX_LOG &&
	       le32toh(super->block_size) == 1U << block_log && super->inodes != 0 &&
	       le32toh(super->fragments) <= le32toh(super->inodes) &&
	       super->inode_table_start != 0 && le64toh(super->inode_table_start) < directories &&
	       directories < used && le64toh(super->id_table_start) < used;
}

int volume_validate(int fd, struct error *err)
{
	struct squashfs_super_block super = { 0 };
	struct stat file;

	if (fstat(fd, &file) < 0 || pread(fd, &super, sizeof(super), 0) < 0)
		return error_errno(err, "read the image");
	if (le32toh(super.s_magic) != SQUASHFS_MAGIC)
		return error_set(err, ERROR_INVALID, "the image is not a squashfs file; " REMEDY);
	if (file.st_size < (off_t)sizeof(super) ||
	    le64toh(super.bytes_used) > (uint64_t)file.st_size)
		return error_set(err, ERROR_INVALID,
		                 "the image is cut short after %" PRIu64 " bytes; " REMEDY,
		                 (uint64_t)file.st_size);
	if (le16toh(super.s_major) != SQUASHFS_MAJOR || le16toh(super.s_minor) != SQUASHFS_MINOR)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the image is squashfs %u.%u; pack it again as squashfs 4.0",
		                 le16toh(super.s_major), le16toh(super.s_minor));
	if (!is_consistent(&super))
		return volume_damaged(err, "superblock");
	if (le32toh(super.inodes) > VOLUME_MAX_FILES)
		return error_set(err, ERROR_INVALID,
		                 "the image has more than %d files; use a smaller one",
		                 VOLUME_MAX_FILES);
	return 0;
}

int volume_open(int fd, struct volume *out, struct error *err)
{
	*out = (struct volume){ .lock = PTHREAD_MUTEX_INITIALIZER };

	sqfs_err failure = sqfs_init(&out->fs, fd, 0);
	out->is_open = failure == SQFS_OK;
	if (failure == SQFS_BADCOMP)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "this host's libsquashfuse lacks the image's compression method; "
		                 "pack it again with zstd or gzip");
	return out->is_open ? 0 : volume_damaged(err, "tables");
}

void volume_close(struct volume *volume)
{
	if (!volume->is_open)
		return;
	volume->is_open = false;
	volume_forget(volume);
	sqfs_table_destroy(&volume->fs.xattr_table); /* which sqfs_destroy overlooks */
	sqfs_destroy(&volume->fs);
}

static void replace(struct cached_block *slot, struct cached_block with)
{
	if (slot->block)
		sqfs_block_dispose(slot->block);
	*slot = with;
}

void volume_forget(struct volume *volume)
{
	pthread_mutex_lock(&volume->lock);
	for (size_t i = 0; i < METADATA_SLOTS; i++)
		replace(&volume->metadata[i], (struct cached_block){ 0 });
	for (size_t i = 0; i < DATA_SLOTS; i++)
		replace(&volume->data[i], (struct cached_block){ 0 });
	pthread_mutex_unlock(&volume->lock);
}

/* Returns the block with the lock held, or NULL without it. A `header` of 0 means metadata. */
static const struct cached_block *lock_block(struct volume *volume, uint64_t position,
                                             uint32_t header)
{
	struct cached_block *slot = header ? &volume->data[position % DATA_SLOTS]
	                                   : &volume->metadata[position % METADATA_SLOTS];
	struct cached_block fresh = { .position = position };
	sqfs *fs = &volume->fs;

	if (position >= fs->sb.bytes_used)
		return NULL;
	pthread_mutex_lock(&volume->lock);
	if (slot->block && slot->position == position)
		return slot;
	pthread_mutex_unlock(&volume->lock);

	off_t start = (off_t)position;
	if ((header ? sqfs_data_block_read(fs, start, header, &fresh.block)
	            : sqfs_md_block_read(fs, start, &fresh.stored_size, &fresh.block)) != SQFS_OK)
		return NULL;
	pthread_mutex_lock(&volume->lock);
	replace(slot, fresh);
	return slot;
}

/* Reads up to the end of the block. Returns how much that was: 0 if the cursor is past the end. */
static size_t read_within(const struct cached_block *slot, struct cursor *at, char *out,
                          size_t size)
{
	if (at->offset >= slot->block->size)
		return 0;

	size_t left = slot->block->size - at->offset, taken = size < left ? size : left;
	if (out)
		memcpy(out, (char *)slot->block->data + at->offset, taken);
	at->offset += taken;
	if (taken == left)
		*at = (struct cursor){ .block = at->block + slot->stored_size };
	return taken;
}

int volume_read_metadata(struct volume *volume, struct cursor *at, void *out, size_t size,
                         struct error *err)
{
	for (size_t done = 0; done < size;) {
		const struct cached_block *slot = lock_block(volume, at->block, 0);
		if (!slot)
			return volume_damaged(err, "metadata block");

		size_t taken = read_within(slot, at, out ? (char *)out + done : NULL, size - done);
		pthread_mutex_unlock(&volume->lock);
		if (taken == 0)
			return volume_damaged(err, "metadata offset");
		done += taken;
	}
	return 0;
}

static const struct cached_block *lock_data(struct volume *volume, uint64_t position,
                                            uint32_t header)
{
	uint32_t stored_size = header & ~(uint32_t)SQUASHFS_COMPRESSED_BIT_BLOCK;

	return stored_size > 0 && stored_size <= volume->fs.sb.block_size
	               ? lock_block(volume, position, header)
	               : NULL;
}

ssize_t volume_read_block(struct volume *volume, uint64_t position, uint32_t header, void *out,
                          struct error *err)
{
	const struct cached_block *slot = lock_data(volume, position, header);

	if (!slot)
		return volume_damaged(err, "data block");

	const size_t size = slot->block->size;
	memcpy(out, slot->block->data, size);
	pthread_mutex_unlock(&volume->lock);
	return size ? (ssize_t)size : volume_damaged(err, "data block size");
}

int volume_read_data(struct volume *volume, uint64_t position, uint32_t header, size_t offset,
                     void *out, size_t size, struct error *err)
{
	const struct cached_block *slot = lock_data(volume, position, header);

	if (!slot)
		return volume_damaged(err, "data block");

	bool fits = offset <= slot->block->size && size <= slot->block->size - offset;
	if (fits)
		memcpy(out, (char *)slot->block->data + offset, size);
	pthread_mutex_unlock(&volume->lock);
	return fits ? 0 : volume_damaged(err, "data block size");
}

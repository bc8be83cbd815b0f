/* squashfs_writer.h - writing a zstd squashfs file: data first, then the tables that describe it.
 *
 * Every file belongs to root and has no extended attributes. The caller numbers the inodes from 1,
 * and adds a directory after all that it holds. */
#pragma once

#include <zstd.h>

#include "base/buffer.h"
#include "squash/listing.h"

/* Metadata, which is compressed 8 KiB at a time. */
struct squashfs_table {
	struct buffer stored, pending;
};

/* Set the first two fields and zero the rest. */
struct squashfs_writer {
	int fd;
	uint32_t block_bytes;

	uint64_t data_bytes;
	ZSTD_CCtx *compressor;
	struct squashfs_table inodes, directories;
	struct buffer fragments; /* of struct squashfs_fragment_entry */
};

/* Where the next data will be. */
uint64_t squashfs_writer_position(const struct squashfs_writer *writer);
int squashfs_writer_add_data(struct squashfs_writer *writer, const void *data, size_t size,
                             struct error *err);

/* Fragment blocks are numbered from 0. The first takes one as it is stored, with its header. */
int squashfs_writer_add_stored_fragment(struct squashfs_writer *writer, const void *data,
                                        uint32_t header, struct error *err);
int squashfs_writer_add_fragment(struct squashfs_writer *writer, const void *data, size_t size,
                                 struct error *err);

/* Returns the inode's reference. `rest` is a regular file's block headers as they are stored, a
 * symbolic link's target, or a directory's struct entry items in the order of their names. */
uint64_t squashfs_writer_add_inode(struct squashfs_writer *writer, const struct node *node,
                                   const struct buffer *rest);

/* `references` has one for each inode, by its number less one. */
int squashfs_writer_finish(struct squashfs_writer *writer, uint64_t root,
                           const uint64_t *references, uint32_t inode_count, struct error *err);
void squashfs_writer_free(struct squashfs_writer *writer);

/* volume.h - a squashfs file as blocks of metadata and data. Safe in threads.
 *
 * libsquashfuse opens the file and decompresses. Its readers of inodes, directories and files
 * trust the offsets and lengths that they find, so tuckbox uses this folder's instead. */
#pragma once

#include <pthread.h>
#include <squashfuse.h>

#include "base/error.h"

enum { VOLUME_MAX_FILES = 4 << 20, METADATA_SLOTS = 251, DATA_SLOTS = 61 };

struct cached_block {
	uint64_t position;
	size_t stored_size;
	sqfs_block *block; /* NULL in a free slot */
};

struct volume {
	sqfs fs;
	bool is_open;
	pthread_mutex_t lock; /* of the caches; never held while decompressing */
	struct cached_block metadata[METADATA_SLOTS], data[DATA_SLOTS];
};

/* A place in the metadata: where its block lies in the file, and how far into that block. */
struct cursor {
	uint64_t block;
	size_t offset;
};

/* Holds the superblock against the size of the file, and reads nothing else. */
int volume_validate(int fd, struct error *err);
int volume_open(int fd, struct volume *out, struct error *err);
/* Does nothing to one that is zeroed, or that failed to open. */
void volume_close(struct volume *volume);
#define AUTO_VOLUME __attribute__((cleanup(volume_close)))

/* Reads and advances. `out` may be NULL. */
int volume_read_metadata(struct volume *volume, struct cursor *at, void *out, size_t size,
                         struct error *err);

/* Copies a whole data block, and returns its size. `out` has room for the volume's block size. */
ssize_t volume_read_block(struct volume *volume, uint64_t position, uint32_t header, void *out,
                          struct error *err);

/* Copies part of the data block that `header` describes. */
int volume_read_data(struct volume *volume, uint64_t position, uint32_t header, size_t offset,
                     void *out, size_t size, struct error *err);

/* Frees the cached blocks. */
void volume_forget(struct volume *volume);

/* The error for an image whose `part` makes no sense. */
int volume_damaged(struct error *err, const char *part);

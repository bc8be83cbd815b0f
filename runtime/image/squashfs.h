/* squashfs.h - looking at a few files inside a squashfs file, without mounting it.
 *
 * The caller is not confined, so an untrusted file must pass pack_check first. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct squashfs_header {
	uint64_t size_bytes; /* without the padding, or whatever else follows */
	uint32_t created_s, block_bytes;
	bool is_zstd;
};

/* Reads the first bytes itself, so it is safe on any file. Returns 0 if this is no squashfs. */
int squashfs_read_header(int fd, struct squashfs_header *out);

/* Appends up to max_bytes of a regular file to `out`. Links resolve inside the image.
 * A path that leads to no such file is ERROR_NOT_FOUND. */
int squashfs_read(int fd, const char *path, size_t max_bytes, struct buffer *out,
                  struct error *err);

/* The last name in `path` once all links are resolved, or NULL if it leads to no regular file. */
const char *squashfs_real_name(struct arena *arena, int fd, const char *path);

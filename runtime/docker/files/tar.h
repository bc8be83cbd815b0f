/* tar.h - the archives of `docker cp`, where both the tree and the archive may hold traps.
 *
 * Owners are not carried, nor are devices, sockets and the setuid and setgid bits. /proc is neither
 * read nor written. Its callers link what the tar reader needs. */
#pragma once

#include "files/tree_writer.h"

#define TAR_MAX_BYTES (UINT64_C(8) << 30)
enum { TAR_MAX_ENTRIES = 1000000 };

struct tar_usage {
	uint64_t bytes, entries;
};

/* Counts one entry of that size against the limits of one copy. */
int tar_count(struct tar_usage *usage, uint64_t bytes, struct error *err);

/* Writes `name` in dir_fd, and all below it, as `archived_name`. Follows no link. */
int tar_pack(int dir_fd, const char *name, const char *archived_name, int out_fd,
             struct error *err);

/* Writes all that is in a root, but neither what is mounted below it, what is in /sys, nor the
 * absolute paths in `left_out`. */
int tar_pack_root(int root_fd, const struct strings *left_out, int out_fd, struct error *err);

/* Whether to pass over an entry. `path` is from the root, and resolved. */
typedef bool tar_filter(const char *path, mode_t mode);

/* Unpacks a tar into the directory `base` below root_fd, and replaces each file atomically. On the
 * host, links must be refused: an earlier copy could have brought them. A device is an error
 * unless `leaves_out`, which may be NULL, takes it. */
int tar_unpack(int in_fd, int root_fd, const char *base, enum tree_links links,
               tar_filter *leaves_out, struct error *err);

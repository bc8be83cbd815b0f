/* tar.h - trees to and from tar, where both the tree and the archive may hold traps.
 *
 * Owners are not carried, nor are devices, sockets and the setuid and setgid bits. /proc is neither
 * read nor written. Its callers link libarchive. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TAR_MAX_BYTES ((int64_t)8 << 30)
enum { TAR_MAX_ENTRIES = 1000000 };

/* Writes `name` in dir_fd, and all below it, as `archived_name`. Follows no link. */
int tar_pack(int dir_fd, const char *name, const char *archived_name, int out_fd,
             struct error *err);

/* In a container a link may stand for a directory of the archive, as /bin does. On the host it may
 * not, since an earlier copy could have brought it. There, each directory must have its entry. */
enum tar_side { TAR_IN_CONTAINER, TAR_ON_HOST };

/* Unpacks a tar, which may be compressed, into the directory `base`. Links resolve as if root_fd
 * were the root, and no file that exists is written through. */
int tar_unpack(int in_fd, int root_fd, const char *base, enum tar_side side, struct error *err);

/* Whether `fd` lies in a /proc. */
bool tar_shuns(int fd);

/* git_index.h - what a git index has staged.
 *
 * An index also caches each file's inode and times, so even `git status` rewrites it. Two indexes
 * that stage the same are the same to git. */
#pragma once

#include "base/sha256.h"

/* The text is empty if `data` is no index. */
struct sha256_hex git_index_digest(const void *data, size_t size);

/* The same for a file, with no link followed. */
struct sha256_hex git_index_digest_file(int dir_fd, const char *path);

/* tar_import.h - reading a tar archive, which is not trusted. */
#pragma once

#include "snapshot/tree_builder.h"

/* Takes every kind of tar, plain or packed by gzip, bzip2, xz or zstd. Owners are dropped. Call it
 * with LC_CTYPE at "C", where libarchive leaves the bytes of a name as they are. */
int tar_import(int fd, struct tree_builder *builder, struct error *err);

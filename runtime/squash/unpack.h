/* unpack.h - reading a whole volume, to check it or to copy it into a directory. */
#pragma once

#include "squash/volume.h"

#define UNPACK_MAX_BYTES (32ULL << 30)

/* Reads every file. */
int unpack_check(struct volume *volume, struct error *err);

/* Fills an empty directory, keeping modes, times and hard links. Each name is created anew, in a
 * directory that was just created itself, so no link in the image is ever followed. */
int unpack_into(struct volume *volume, int dir_fd, struct error *err);

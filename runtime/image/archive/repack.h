/* repack.h - an image that takes its base's files as they are stored, still compressed.
 *
 * The base is unpacked with a placeholder for each regular file: an empty file with the mode bit
 * LAYER_PLACEHOLDER, whose time is the file's inode number in the base. Layers are applied to that
 * tree, and it is packed as usual. Repacking then gives each placeholder that is left its content.
 * Nothing is copied of a file that the layers removed or replaced. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Writes the image to the empty file out_fd, in a confined child. The base must pass
 * pack_has_usual_blocks. At most max_bytes of data are copied. */
int repack_image(int base_fd, int packed_fd, int out_fd, uint64_t max_bytes, struct error *err);

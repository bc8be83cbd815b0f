/* squashfs_tar.h - the files of a squashfs as a tar stream. A confined child reads them. */
#pragma once

#include "base/confine.h"

/* The child writes to out_fd; reap it with confine_wait or confine_kill. An overlay's whiteouts
 * become those of a container image's layer. The description and devices are left out. With
 * `placeholders`, regular files are empty and have their inode numbers as times; see repack.h. */
int squashfs_tar_start(int squashfs_fd, int out_fd, bool placeholders, struct confined_child *out,
                       struct error *err);

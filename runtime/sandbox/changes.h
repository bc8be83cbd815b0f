/* changes.h - what programs changed in a writable root, as the files of a layer.
 *
 * Packed with pack_directory and put on top of the sandbox's layers, those files give the same
 * root again. What was deleted is a whiteout: a character device 0:0, which the image server
 * passes on to overlayfs. A directory that was replaced has one for each name that it lost, so no
 * extended attribute is needed.
 *
 * Modes, times, holes and hard links are kept. Mounts, owners, extended attributes, sockets and
 * the setuid and setgid bits are not. Nor are the generated files, unless a program changed them.
 */
#pragma once

#include "sandbox/sandbox.h"

/* Makes the directory `name` in dir_fd, which should be private. `spec` is what `sandbox` was
 * opened with, and none of its processes may be running. More than max_bytes of content is an
 * error.
 *
 * To see what a replaced directory hides, this opens a second sandbox with the same layers. */
int changes_save(const struct settings *settings, const struct spec *spec,
                 const struct sandbox *sandbox, int dir_fd, const char *name, uint64_t max_bytes,
                 struct error *err);

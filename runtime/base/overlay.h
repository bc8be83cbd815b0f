/* overlay.h - whether a file system can hold the upper directory of an overlay. */
#pragma once

#include "base/error.h"

/* overlayfs records deletions as whiteouts and xattrs. Without them it refuses to mount, or mounts
 * and later fails with EIO. Fails with ERROR_UNSUPPORTED only if `dir` certainly lacks one. */
int overlay_check_upper(const char *dir, struct error *err);

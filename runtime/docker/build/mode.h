/* mode.h - the modes of --chmod, as chmod(1) reads them with a umask of 0. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Changes the permissions in `mode` by `text`, which is octal, symbolic or empty. Returns whether
 * the text is valid. */
bool mode_apply(const char *text, mode_t *mode);

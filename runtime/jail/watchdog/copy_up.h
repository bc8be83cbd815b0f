/* copy_up.h - making a directory of an overlay wholly the upper layer's, under the same name. */
#pragma once

#include <stdbool.h>

/* Best effort: if this fails, or `is_wanted` turns false, the tree still has all its content. */
void copy_up_directory(int dir_fd, const char *name, bool (*is_wanted)(const void *context),
                       const void *context);

/* escape.h - showing names and text that a program chose, so that they can hide nothing. */
#pragma once

#include "base/buffer.h"

/* Control characters, invalid UTF-8, and characters that are invisible or reorder a line become
 * escapes such as \x1b and \u202e. In content a tab and a backslash stay as they are. */
void escape_name(struct buffer *out, const char *name);
void escape_content(struct buffer *out, const char *data, size_t size);

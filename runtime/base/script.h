/* script.h - source code as editors save it, and the mark of a script that is only lent. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

/* Refuses UTF-16, which no interpreter reads and some run as garbage. */
int script_check(const char *text, size_t size, struct error *err);

/* Appends `text` to `out` without a byte order mark and, if every line ends in CRLF, with LF line
 * ends. Where line ends are mixed, each CR may be meant, so they all stay. */
void script_clean(const char *text, size_t size, struct buffer *out);

/* Marks the file that tuckbox has made for a run's code, and makes it executable. The mark is the
 * sticky bit, which means nothing on a file, with a modification time that is derived from the
 * inode and the name. So writing, renaming or copying the file takes it off. Sets errno. */
int script_mark(int fd, const char *name);
bool script_is_marked(const char *name, const struct stat *file);

/* script.h - source code as editors on other systems save it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Refuses UTF-16, which no interpreter reads and some run as garbage. */
int script_check(const char *text, size_t size, struct error *err);

/* Appends `text` to `out` without a byte order mark and, if every line ends in CRLF, with LF line
 * ends. Where line ends are mixed, each CR may be meant, so they all stay. */
void script_clean(const char *text, size_t size, struct buffer *out);

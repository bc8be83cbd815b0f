/* escape_filter.h - making a program's output safe for the caller's terminal.
 *
 * Text passes, and so do the sequences that draw: colours, the cursor, screen modes, the title and
 * hyperlinks. The rest is dropped, since it can set the clipboard, transfer files, or make the
 * terminal type text that the program chose. The terminal is taken to read UTF-8.
 *
 * A sequence or a character is held back until it is whole. So the terminal is never left in the
 * middle of one, which another stream or a later run could complete. */
#pragma once

#include "base/buffer.h"

enum { ESCAPE_MAX_BYTES = 4096 }; /* a longer sequence is dropped */

/* Starts zeroed. */
struct escape_filter {
	enum { IN_TEXT, IN_ESCAPE, IN_CSI, IN_STRING, IN_STRING_ESCAPE } state;
	bool began_with_c1;
	size_t held_size; /* ESCAPE_MAX_BYTES once the sequence is known to be dropped */
	char held[ESCAPE_MAX_BYTES + 1];
	size_t character_size;
	unsigned char character[4];
};

/* Appends to `out` what the terminal may see of the next `size` bytes. */
void escape_filter_add(struct escape_filter *filter, const char *data, size_t size,
                       struct buffer *out);

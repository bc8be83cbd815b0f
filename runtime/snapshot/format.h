/* format.h - the pieces that all stored forms share. tuckbox-snapshot(5) describes the forms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum { FORMAT_VERSION = 1 };

/* Bytes that are being read. Once they run out, every read gives 0 and `broken` is set. */
struct cursor {
	const char *at;
	size_t left;
	bool broken;
};

/* Adds the line "tuckbox-KIND VERSION". */
void format_begin(struct buffer *out, const char *kind);

/* Returns the length of that line. A later version is ERROR_UNSUPPORTED. */
int format_check(const struct buffer *bytes, const char *kind, struct error *err);

/* Numbers are little-endian, and `size` bytes long. */
void format_add_number(struct buffer *out, uint64_t value, size_t size);
uint64_t cursor_number(struct cursor *cursor, size_t size);

/* Returns NULL if there are fewer. */
const char *cursor_bytes(struct cursor *cursor, uint64_t size);

/* Fails with "damaged: TEXT" and errnum EBADMSG, which tells damage from a store's own failure. */
int format_damaged(struct error *err, const char *fmt, ...) PRINTF_LIKE(2);

/* json.h - writing JSON, for the programs that link no JSON library.
 *
 * Commas are placed by looking at what `out` ends with. `key` is NULL inside an array and at the
 * top. The prefix keeps these names apart from jansson's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* `bracket` is one of { [ to open and } ] to close. */
void emit_open(struct buffer *out, const char *key, char bracket);
void emit_close(struct buffer *out, char bracket);

/* NULL becomes null. */
void emit_text(struct buffer *out, const char *key, const char *text);

/* Invalid UTF-8 becomes U+FFFD. Returns whether the bytes were valid. */
bool emit_bytes(struct buffer *out, const char *key, const char *data, size_t size);
void emit_base64(struct buffer *out, const char *key, const char *data, size_t size);
void emit_integer(struct buffer *out, const char *key, int64_t value);

/* Writes value / 1000, such as microseconds as milliseconds. */
void emit_thousandths(struct buffer *out, const char *key, uint64_t value);
void emit_bool(struct buffer *out, const char *key, bool value);

/* Measures the sequence at `at`: a whole character, or else the longest start of one, which is
 * what Unicode has a decoder replace with a single U+FFFD. */
size_t utf8_measure(const unsigned char *at, size_t left, bool *whole);

bool utf8_is_valid(const char *data, size_t size);

/* `size`, less the start of a character that the end cuts in two. */
size_t utf8_whole_size(const char *data, size_t size);

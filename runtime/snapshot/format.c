/* format.c - the pieces that all stored forms share. */
#include "snapshot/format.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void format_begin(struct buffer *out, const char *kind)
{
	buffer_format(out, "tuckbox-%s %d\n", kind, FORMAT_VERSION);
}

int format_check(const struct buffer *bytes, const char *kind, struct error *err)
{
	char word[32];
	size_t size = (size_t)snprintf(word, sizeof(word), "tuckbox-%s ", kind);

	if (bytes->size < size || memcmp(bytes->data, word, size) != 0)
		return format_damaged(err, "the %s record has no format line", kind);

	const char *number = bytes->data + size;
	size_t digits = strspn(number, "0123456789");
	if (digits == 0 || digits > 9 || *number == '0' || number[digits] != '\n')
		return format_damaged(err, "the %s record has no version", kind);
	if (strtol(number, NULL, 10) > FORMAT_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"%s%.*s is a newer format than the %s%d of this tuckbox; upgrade it", word,
			(int)digits, number, word, FORMAT_VERSION);
	return (int)(size + digits + 1);
}

void format_add_number(struct buffer *out, uint64_t value, size_t size)
{
	uint64_t little = htole64(value);

	buffer_add(out, &little, size);
}

const char *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const char *start = cursor->at;

	cursor->broken |= size > cursor->left;
	if (cursor->broken)
		return NULL;
	cursor->at += size;
	cursor->left -= (size_t)size;
	return start;
}

uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	const char *bytes = cursor_bytes(cursor, size);
	uint64_t little = 0;

	if (bytes)
		memcpy(&little, bytes, size);
	return le64toh(little);
}

int format_damaged(struct error *err, const char *fmt, ...)
{
	char text[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	error_set(err, ERROR_SYSTEM, "damaged: %s", text);
	err->errnum = EBADMSG;
	return -1;
}

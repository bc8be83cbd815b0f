/* escape.c - showing names and text that a program chose. */
#include "here/escape.h"

#include <string.h>

#include "base/json.h"

static const struct {
	uint32_t first, last;
} invisible[] = {
	{ 0x80, 0xa0 },     { 0xad, 0xad },       { 0x34f, 0x34f },   { 0x61c, 0x61c },
	{ 0x115f, 0x1160 }, { 0x180e, 0x180e },   { 0x200b, 0x200f }, { 0x2028, 0x202e },
	{ 0x2060, 0x206f }, { 0x3164, 0x3164 },   { 0xfe00, 0xfe0e }, { 0xfeff, 0xfeff },
	{ 0xffa0, 0xffa0 }, { 0xe0000, 0xe0fff },
};

static void add_character(struct buffer *out, const unsigned char *at, size_t size)
{
	uint32_t code = *at & (0x7f >> size);

	for (size_t i = 1; i < size; i++)
		code = code << 6 | (at[i] & 0x3f);
	for (size_t i = 0; i < ARRAY_SIZE(invisible); i++)
		if (code >= invisible[i].first && code <= invisible[i].last) {
			buffer_format(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
			return;
		}
	buffer_add(out, at, size);
}

static void escape(struct buffer *out, const char *data, size_t size, bool is_name)
{
	static const char controls[] = "\n\r\t\\", letters[] = "nrt\\";
	const unsigned char *at = (const unsigned char *)data, *end = at + size;

	for (size_t length; at < end; at += length) {
		const char *control = memchr(controls, *at, is_name ? 4 : 2);
		bool whole = false;

		length = *at < 0x80 ? 1 : utf8_measure(at, (size_t)(end - at), &whole);
		if (whole)
			add_character(out, at, length);
		else if (control)
			buffer_format(out, "\\%c", letters[control - controls]);
		else if ((*at >= ' ' && *at < 0x7f) || *at == '\t')
			buffer_add(out, at, 1);
		else
			buffer_format(out, "\\x%02x", *at), length = 1;
	}
}

void escape_name(struct buffer *out, const char *name)
{
	escape(out, name, strlen(name), true);
}

void escape_content(struct buffer *out, const char *data, size_t size)
{
	escape(out, data, size, false);
}

/* json.c - writing JSON. */
#include "base/json.h"

#include <inttypes.h>
#include <string.h>

size_t utf8_measure(const unsigned char *at, size_t left, bool *whole)
{
	size_t wanted = at[0] < 0x80 ? 1 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
	/* The second byte rules out overlong forms, surrogates and all above U+10FFFF. */
	unsigned low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	unsigned high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
	size_t size = 1;

	if (at[0] >= 0xc2 && at[0] <= 0xf4)
		for (; size < wanted && size < left && at[size] >= low && at[size] <= high;
		     size++) {
			low = 0x80;
			high = 0xbf;
		}
	*whole = size == wanted;
	return size;
}

size_t utf8_whole_size(const char *data, size_t size)
{
	for (size_t tail = 1; tail <= 3 && tail <= size; tail++) {
		const unsigned char *at = (const unsigned char *)data + size - tail;
		bool whole;
		if (*at >= 0xc2 && *at <= 0xf4 && utf8_measure(at, tail, &whole) == tail && !whole)
			return size - tail;
	}
	return size;
}

bool utf8_is_valid(const char *data, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)data;
	bool whole = true;

	for (size_t i = 0; i < size && whole;)
		i += bytes[i] < 0x80 ? 1 : utf8_measure(bytes + i, size - i, &whole);
	return whole;
}

static void add_escape(struct buffer *out, unsigned char byte)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	static const char digits[] = "0123456789abcdef";
	const char *found = byte ? strchr(special, byte) : NULL;

	if (found)
		buffer_add(out, (char[]){ '\\', letters[found - special] }, 2);
	else
		buffer_add(out,
		           (char[]){ '\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15] },
		           6);
}

static bool add_string(struct buffer *out, const char *data, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)(data ? data : "");
	size_t copied = 0;
	bool valid = true;

	buffer_add_text(out, "\"");
	for (size_t i = 0, step; i < size; i += step) {
		bool whole = true;
		step = bytes[i] < 0x80 ? 1 : utf8_measure(bytes + i, size - i, &whole);
		/* JSON allows the C1 controls, but a terminal would obey them. */
		bool control = bytes[i] < ' ' || (whole && bytes[i] == 0xc2 && bytes[i + 1] < 0xa0);
		if (whole && !control && bytes[i] != '"' && bytes[i] != '\\')
			continue;
		buffer_add(out, bytes + copied, i - copied);
		copied = i + step;
		if (whole)
			add_escape(out, bytes[copied - 1]);
		else
			buffer_add_text(out, "\xef\xbf\xbd");
		valid &= whole;
	}
	buffer_add(out, bytes + copied, size - copied);
	buffer_add_text(out, "\"");
	return valid;
}

static void begin_value(struct buffer *out, const char *key)
{
	if (out->size && !strchr("{[\n", out->data[out->size - 1]))
		buffer_add_text(out, ", ");
	if (key) {
		add_string(out, key, strlen(key));
		buffer_add_text(out, ": ");
	}
}

void emit_open(struct buffer *out, const char *key, char bracket)
{
	begin_value(out, key);
	buffer_add(out, &bracket, 1);
}

void emit_close(struct buffer *out, char bracket)
{
	buffer_add(out, &bracket, 1);
}

bool emit_bytes(struct buffer *out, const char *key, const char *data, size_t size)
{
	begin_value(out, key);
	return add_string(out, data, size);
}

void emit_text(struct buffer *out, const char *key, const char *text)
{
	begin_value(out, key);
	if (text)
		add_string(out, text, strlen(text));
	else
		buffer_add_text(out, "null");
}

void emit_base64(struct buffer *out, const char *key, const char *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	begin_value(out, key);
	buffer_add_text(out, "\"");
	for (size_t i = 0; i < size; i += 3) {
		size_t count = size - i < 3 ? size - i : 3;
		char group[4] = { '=', '=', '=', '=' };
		uint32_t bits = 0;
		for (size_t j = 0; j < count; j++)
			bits |= (uint32_t)(unsigned char)data[i + j] << (16 - 8 * j);
		for (size_t j = 0; j <= count; j++)
			group[j] = digits[bits >> (18 - 6 * j) & 63];
		buffer_add(out, group, sizeof(group));
	}
	buffer_add_text(out, "\"");
}

void emit_integer(struct buffer *out, const char *key, int64_t value)
{
	begin_value(out, key);
	buffer_format(out, "%" PRId64, value);
}

void emit_thousandths(struct buffer *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	buffer_format(out, "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
	while (out->data[out->size - 1] == '0')
		out->size--;
	out->size -= out->data[out->size - 1] == '.';
	buffer_commit(out, 0);
}

void emit_bool(struct buffer *out, const char *key, bool value)
{
	begin_value(out, key);
	buffer_add_text(out, value ? "true" : "false");
}

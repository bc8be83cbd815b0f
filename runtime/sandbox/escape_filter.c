/* escape_filter.c - an ECMA-48 parser that passes on only what it knows to be harmless. */
#include "sandbox/escape_filter.h"

#include <string.h>

#include "base/json.h"

enum { ENQ = 0x05, BEL = 0x07, CAN = 0x18, SUB = 0x1a, ESC = 0x1b, DEL = 0x7f };

static bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

/* Whether `text` starts with a number of the list, such as ";1;2;", that `ends` then ends. */
static bool starts_with_number(const char *text, const char *list, const char *ends)
{
	size_t size = strspn(text, "0123456789");

	if (!is_one_of(text[size], ends))
		return false;
	for (const char *at = list + 1; *at; at = strchr(at, ';') + 1)
		if (strncmp(at, text, size) == 0 && at[size] == ';')
			return true;
	return false;
}

/* Character sets, line sizes, the cursor, the keypad and reset. Not ESC %, which leaves UTF-8. */
static bool allows_escape(const char *body)
{
	return is_one_of(body[0], body[1] ? "()*+-./#" : "6789=>DEHMNOcno");
}

/* The queries that stay are answered with numbers, or with the terminal's own name. */
static bool allows_csi(const char *body)
{
	const char *final = body + strlen(body) - 1;

	if (*final == 't') /* sizes and the stack of titles; 20 and 21 would type a title */
		return starts_with_number(body, ";14;16;18;22;23;", ";t");
	/* i prints, to a file or a command; y types a checksum of the screen. */
	return *final != 'i' && *final != 'y';
}

/* Titles, hyperlinks and colours. Some terminals answer the title "?" with the present one. */
static bool allows_osc(const char *body)
{
	if (starts_with_number(body, ";0;1;2;", ";"))
		return body[2] != '?';
	return starts_with_number(body, ";4;8;10;11;12;17;19;104;110;111;112;117;119;", ";\a\033");
}

static void hold(struct escape_filter *filter, const void *bytes, size_t size)
{
	if (filter->held_size + size >= ESCAPE_MAX_BYTES) {
		filter->held_size = ESCAPE_MAX_BYTES;
		return;
	}
	memcpy(filter->held + filter->held_size, bytes, size);
	filter->held_size += size;
	filter->held[filter->held_size] = '\0';
}

/* `allows` sees what follows the first `skipped` bytes. */
static void finish(struct escape_filter *filter, bool (*allows)(const char *), size_t skipped,
                   struct buffer *out)
{
	if (filter->held_size < ESCAPE_MAX_BYTES && allows(filter->held + skipped))
		buffer_add(out, filter->held, filter->held_size);
	filter->state = IN_TEXT;
}

static void begin_escape(struct escape_filter *filter)
{
	filter->state = IN_ESCAPE;
	filter->began_with_c1 = false;
	filter->held_size = 0;
	hold(filter, "\033", 1);
}

static void take_in_escape(struct escape_filter *filter, char byte, struct buffer *out)
{
	bool first = filter->held_size == 1;

	hold(filter, &byte, 1);
	if (first && byte == '[') {
		filter->state = IN_CSI;
	} else if (first &&
	           is_one_of(byte, "]PX^_k")) { /* OSC, DCS, SOS, PM, APC, screen's title */
		filter->state = IN_STRING;
		if (byte != ']')
			filter->held_size = ESCAPE_MAX_BYTES;
	} else if (byte >= '0') {
		finish(filter, allows_escape, 1, out);
	}
}

/* A stray byte of some other encoding can look like a C1 control, so its string ends with the line
 * and does not swallow all further output. */
static void take_in_string(struct escape_filter *filter, char byte, struct buffer *out)
{
	if (byte == '\n' && filter->began_with_c1) {
		filter->state = IN_TEXT;
		buffer_add(out, &byte, 1);
	} else if (byte == BEL) {
		hold(filter, &byte, 1);
		finish(filter, allows_osc, 2, out);
	} else if (byte >= ' ' && byte != DEL) {
		hold(filter, &byte, 1);
	}
}

/* Any ESC ends a string, so what is wrapped for tmux or screen is judged like the rest. */
static void take_ascii(struct escape_filter *filter, char byte, struct buffer *out)
{
	if (filter->state == IN_STRING_ESCAPE && byte == '\\') {
		hold(filter, "\033\\", 2);
		finish(filter, allows_osc, 2, out);
		return;
	}
	if (filter->state == IN_STRING_ESCAPE)
		begin_escape(filter);

	if (byte == CAN || byte == SUB) { /* CAN also starts a ZMODEM transfer */
		filter->state = IN_TEXT;
	} else if (byte == ESC && filter->state == IN_STRING) {
		filter->state = IN_STRING_ESCAPE;
	} else if (byte == ESC) {
		begin_escape(filter);
	} else if (filter->state == IN_STRING) {
		take_in_string(filter, byte, out);
	} else if (filter->state == IN_TEXT || byte < ' ' || byte == DEL) {
		if (byte != ENQ)
			buffer_add(out, &byte, 1);
	} else if (filter->state == IN_ESCAPE) {
		take_in_escape(filter, byte, out);
	} else {
		hold(filter, &byte, 1);
		if (byte >= '@')
			finish(filter, allows_csi, 2, out);
	}
}

/* A C1 control, as one byte or in UTF-8, is read and passed on as its 7-bit form. */
static void take_character(struct escape_filter *filter, const unsigned char *bytes, size_t size,
                           struct buffer *out)
{
	unsigned char last = bytes[size - 1];

	if (last < 0xa0 && (size == 1 || bytes[0] == 0xc2)) {
		take_ascii(filter, ESC, out);
		take_ascii(filter, (char)(last - 0x40), out);
		filter->began_with_c1 = true;
	} else if (filter->state == IN_STRING) {
		hold(filter, bytes,
		     size == 1 ? 0 : size); /* a stray lead byte could hide the end */
	} else {
		filter->state = IN_TEXT;
		buffer_add(out, bytes, size);
	}
}

/* Of a character that breaks off, only the first byte goes on; the others could be C1 controls. */
static void take_byte(struct escape_filter *filter, unsigned char byte, struct buffer *out)
{
	unsigned char *character = filter->character;
	size_t size = filter->character_size;
	bool whole;

	filter->character_size = 0;
	character[size++] = byte;
	if (size > 1 && utf8_measure(character, size, &whole) < size) {
		take_character(filter, character, 1, out);
		character[0] = byte;
		size = 1;
	}
	if (byte < 0x80)
		take_ascii(filter, (char)byte, out);
	else if (utf8_whole_size((const char *)character, size) == size)
		take_character(filter, character, size, out);
	else
		filter->character_size = size;
}

void escape_filter_add(struct escape_filter *filter, const char *data, size_t size,
                       struct buffer *out)
{
	for (size_t i = 0; i < size; i++)
		take_byte(filter, (unsigned char)data[i], out);
}

/* functions.c - the functions that a template can call, and Go's way to print a value. */
#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "docker/template/tree.h"

#define ANY SIZE_MAX

enum { MAX_WIDTH = 4096, MAX_JOINED_BYTES = 16 << 20 };

void template_print(struct buffer *out, const json_t *value)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings keys = document_keys(&arena, value);

	if (json_is_string(value)) {
		buffer_add_text(out, json_string_value(value));
		return;
	}
	if (json_is_number(value) || json_is_boolean(value)) {
		document_dump(out, value, 0);
		return;
	}
	/* Nearly every null in Docker's documents is a list. */
	buffer_add_text(out, json_is_object(value) ? "map[" : "[");
	for (size_t i = 0; i < keys.count + json_array_size(value); i++) {
		buffer_add_text(out, i ? " " : "");
		if (keys.count)
			buffer_format(out, "%s:", keys.items[i]);
		template_print(out, keys.count ? json_object_get(value, keys.items[i])
		                               : json_array_get(value, i));
	}
	buffer_add_text(out, "]");
}

static const char *text_at(const json_t *arguments, size_t i)
{
	return json_string_value(json_array_get(arguments, i)) ?: "";
}

static int width_at(const json_t *arguments, size_t i)
{
	json_int_t width = json_integer_value(json_array_get(arguments, i));

	return width < 0 ? 0 : width > MAX_WIDTH ? MAX_WIDTH : (int)width;
}

static json_t *made(const struct buffer *text)
{
	return document_string(text->size ? text->data : "");
}

static json_t *fail(const char *name, const char *why, struct error *err)
{
	error_set(err, ERROR_INVALID, "template: error calling %s: %s", name, why);
	return NULL;
}

#define FUNCTION(function)                                                                         \
	static json_t *function(__attribute__((unused)) const char *name, const json_t *arguments, \
	                        __attribute__((unused)) struct error *err)

FUNCTION(call_json)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer escaped = { 0 };
	json_auto_t *value = json_copy(json_array_get(arguments, 0));
	bool is_row = json_object_del(value, TEMPLATE_LABELS) == 0;

	document_dump(&text, value, 0);
	/* Docker escapes these in a whole row, and nowhere else. */
	for (size_t i = 0; i < text.size; i++)
		if (is_row && strchr("<>&", text.data[i]))
			buffer_format(&escaped, "\\u%04x", text.data[i]);
		else
			buffer_add(&escaped, &text.data[i], 1);
	return made(&escaped);
}

FUNCTION(call_label)
{
	const json_t *labels = json_object_get(json_array_get(arguments, 0), TEMPLATE_LABELS);

	return json_incref(json_object_get(labels, text_at(arguments, 1))) ?: json_string("");
}

FUNCTION(call_index)
{
	json_t *value = json_array_get(arguments, 0);

	for (size_t i = 1; i < json_array_size(arguments); i++) {
		const json_t *key = json_array_get(arguments, i);
		if (json_is_string(key) && !json_is_array(value))
			value = json_object_get(value, json_string_value(key));
		else if (!json_is_integer(key) ||
		         !(value = json_array_get(value, (size_t)json_integer_value(key))))
			return fail(name, "index out of range", err);
	}
	return json_incref(value) ?: json_string("");
}

FUNCTION(call_len)
{
	const json_t *value = json_array_get(arguments, 0);
	size_t size = json_string_length(value) + json_array_size(value) + json_object_size(value);

	return json_integer((json_int_t)size);
}

FUNCTION(call_not)
{
	return json_boolean(document_is_zero(json_array_get(arguments, 0)));
}

/* and, or: the first argument that settles it, or else the last. */
FUNCTION(call_logic)
{
	size_t i = 0;

	while (i + 1 < json_array_size(arguments) &&
	       document_is_zero(json_array_get(arguments, i)) != (*name == 'a'))
		i++;
	return json_incref(json_array_get(arguments, i));
}

FUNCTION(call_equal)
{
	bool equal = false;

	for (size_t i = 1; i < json_array_size(arguments); i++)
		equal |= json_equal(json_array_get(arguments, 0), json_array_get(arguments, i));
	return json_boolean(equal == (*name == 'e'));
}

/* lt, le, gt, ge */
FUNCTION(call_order)
{
	const json_t *a = json_array_get(arguments, 0), *b = json_array_get(arguments, 1);
	double x = json_number_value(a), y = json_number_value(b);
	int order = strcmp(text_at(arguments, 0), text_at(arguments, 1)) ?: (x > y) - (x < y);

	if (json_typeof(a) != json_typeof(b))
		return fail(name, "incompatible types for comparison", err);
	return json_boolean(order == 0 ? name[1] == 'e' : (order < 0) == (name[0] == 'l'));
}

FUNCTION(call_join)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const json_t *list = json_array_get(arguments, 0);

	for (size_t i = 0; i < json_array_size(list); i++) {
		buffer_add_text(&text, i ? text_at(arguments, 1) : "");
		template_print(&text, json_array_get(list, i));
		if (text.size > MAX_JOINED_BYTES)
			return fail(name, "the result is too long", err);
	}
	return made(&text);
}

FUNCTION(call_split)
{
	const char *text = text_at(arguments, 0), *separator = text_at(arguments, 1);

	if (!*separator || strlen(text) > MAX_JOINED_BYTES / 16)
		return fail(name, "it needs a separator, and at most 1 MiB of text", err);

	json_t *parts = json_array();
	for (const char *end; (end = strstr(text, separator)); text = end + strlen(separator))
		json_array_append_new(parts, json_stringn(text, (size_t)(end - text)));
	json_array_append_new(parts, json_string(text));
	return parts;
}

/* lower, upper, title */
FUNCTION(call_case)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, text_at(arguments, 0));
	for (size_t i = 0; i < text.size; i++) {
		unsigned char byte = text.data[i], before = i ? text.data[i - 1] : ' ';
		if (*name == 'l')
			text.data[i] = (char)tolower(byte);
		else if (*name == 'u' || (!isalnum(before) && before != '_' && before < 0x80))
			text.data[i] = (char)toupper(byte);
	}
	return made(&text);
}

FUNCTION(call_truncate)
{
	const char *text = text_at(arguments, 0);

	return json_stringn(text,
	                    utf8_whole_size(text, strnlen(text, (size_t)width_at(arguments, 1))));
}

FUNCTION(call_pad)
{
	const char *text = text_at(arguments, 0);

	return *text ? json_sprintf("%*s%s%*s", width_at(arguments, 1), "", text,
	                            width_at(arguments, 2), "")
	             : json_string("");
}

/* print, println */
FUNCTION(call_print)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool as_line = strcmp(name, "println") == 0;

	for (size_t i = 0; i < json_array_size(arguments); i++) {
		const json_t *value = json_array_get(arguments, i);
		if (i && (as_line || (!json_is_string(value) &&
		                      !json_is_string(json_array_get(arguments, i - 1)))))
			buffer_add_text(&text, " ");
		template_print(&text, value);
	}
	buffer_add_text(&text, as_line ? "\n" : "");
	return made(&text);
}

/* From after a percent sign: [-][WIDTH][.PRECISION] and one of s, v, d, t and q. */
static const char *print_verb(struct buffer *out, const char *at, const json_t *value)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char *end;
	long width = strtol(at, &end, 10);
	long precision = *end == '.' ? strtol(end + 1, &end, 10) : -1;

	if (!value || !*end || !strchr("svdtq", *end) || width < -MAX_WIDTH || width > MAX_WIDTH ||
	    precision > MAX_WIDTH || out->size > MAX_JOINED_BYTES)
		return NULL;
	buffer_add_text(&text, "");
	if (*end == 'q')
		document_dump(&text, value, 0);
	else
		template_print(&text, value);
	buffer_format(out, "%*.*s", (int)width, precision < 0 ? -1 : (int)precision, text.data);
	return end + 1;
}

FUNCTION(call_printf)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *at = text_at(arguments, 0);

	for (size_t next = 1; at && *at;) {
		if (*at == '%' && *++at != '%')
			at = print_verb(&text, at, json_array_get(arguments, next++));
		else
			buffer_add(&text, at++, 1);
	}
	return at ? made(&text)
	          : fail(name, "it takes %s, %v, %d, %t and %q, each with a value", err);
}

const struct template_function *template_function_find(const char *name)
{
	static const struct template_function functions[] = {
		{ "json", 1, 1, call_json },         { ".Label", 2, 2, call_label },
		{ "index", 1, ANY, call_index },     { "len", 1, 1, call_len },
		{ "not", 1, 1, call_not },           { "and", 1, ANY, call_logic },
		{ "or", 1, ANY, call_logic },        { "eq", 2, ANY, call_equal },
		{ "ne", 2, 2, call_equal },          { "lt", 2, 2, call_order },
		{ "le", 2, 2, call_order },          { "gt", 2, 2, call_order },
		{ "ge", 2, 2, call_order },          { "join", 2, 2, call_join },
		{ "split", 2, 2, call_split },       { "lower", 1, 1, call_case },
		{ "upper", 1, 1, call_case },        { "title", 1, 1, call_case },
		{ "truncate", 2, 2, call_truncate }, { "pad", 3, 3, call_pad },
		{ "print", 0, ANY, call_print },     { "println", 0, ANY, call_print },
		{ "printf", 1, ANY, call_printf },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			return &functions[i];
	return NULL;
}

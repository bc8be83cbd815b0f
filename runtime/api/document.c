/* document.c - JSON from outside: parsing it within bounds, and reading objects by a table. */
#include "api/document.h"

#include <string.h>

#include "base/json.h"
#include "base/options.h"

/* A value of two bytes costs the parser fifty, so the shape is measured before it is built. */
static int check_shape(const char *text, size_t size, struct error *err)
{
	size_t depth = 0, values = 0;
	bool quoted = false;

	for (size_t i = 0; i < size; i++) {
		char byte = text[i];
		if (quoted && byte == '\\')
			i++;
		else if (byte == '"')
			quoted = !quoted;
		if (quoted)
			continue;
		bool opens = byte == '{' || byte == '[';
		depth += opens;
		depth -= depth && (byte == '}' || byte == ']');
		values += opens || byte == ',';
		if (depth > DOCUMENT_MAX_DEPTH)
			return error_set(err, ERROR_INVALID,
			                 "the JSON is nested past the limit of %d levels of depth",
			                 DOCUMENT_MAX_DEPTH);
		if (values > DOCUMENT_MAX_VALUES)
			return error_set(err, ERROR_INVALID, "the JSON has more than %d values",
			                 DOCUMENT_MAX_VALUES);
	}
	return 0;
}

json_t *document_parse(const char *text, size_t size, struct error *err)
{
	json_error_t failure;

	if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
		text += 3, size -= 3;
	if (size >= 2 && (!text[0] || !text[1] || (unsigned char)text[0] >= 0xfe)) {
		error_set(err, ERROR_INVALID, "the JSON is in UTF-16 or UTF-32; send UTF-8");
		return NULL;
	}
	if (check_shape(text, size, err) < 0)
		return NULL;

	json_t *document =
		json_loadb(size ? text : "", size,
	                   JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &failure);
	if (document)
		return document;
	error_set(err, ERROR_INVALID, "invalid JSON at line %d, column %d: %s", failure.line,
	          failure.column, failure.text);
	if (json_error_code(&failure) == json_error_invalid_utf8)
		error_remedy(err, "send UTF-8");
	return NULL;
}

const char *member_text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

int document_mismatch(const json_t *value, const char *wanted, struct error *err)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
		[JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",      [JSON_NULL] = "null",
	};

	return error_set(err, ERROR_INVALID, "must be %s, not %s", wanted,
	                 value ? names[json_typeof(value)] : "missing");
}

static const struct member *find_member(const struct member *members, const char *name,
                                        struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct member *member = members; member->name; member++)
		if (strcmp(member->name, name) == 0)
			return member;
	for (const struct member *member = members; member->name; member++)
		suggest_offer(&suggestion, member->name);
	options_unknown("field", &suggestion, err);

	/* Whoever sends JSON has no command line. */
	char *help = strstr(err->text, "; see --help");
	if (help)
		*help = '\0';
	return NULL;
}

int document_read(struct arena *arena, json_t *object, const struct member *members, void *target,
                  struct error *err)
{
	const char *name;
	json_t *value;

	if (!json_is_object(object))
		return document_mismatch(object, "a JSON object", err);
	json_object_foreach (object, name, value) {
		const struct member *member = find_member(members, name, err);
		if (!member)
			return -1;
		if (!json_is_null(value) &&
		    member->read(arena, value, (char *)target + member->offset, err) < 0)
			return error_wrap(err, "%s", name);
	}
	return 0;
}

int document_take(struct arena *arena, json_t *rest, const struct member *members, void *target,
                  struct error *err)
{
	json_auto_t *taken = json_object();

	for (const struct member *member = members; member->name; member++) {
		json_object_set(taken, member->name, json_object_get(rest, member->name));
		json_object_del(rest, member->name);
	}
	return document_read(arena, taken, members, target, err);
}

void document_write(struct buffer *out, const struct member *members, const void *source)
{
	for (const struct member *member = members; member->name; member++)
		if (member->write)
			member->write(out, member->name, (const char *)source + member->offset);
}

int member_text(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena;
	if (!json_is_string(value))
		return document_mismatch(value, "a string", err);
	if (strlen(json_string_value(value)) != json_string_length(value))
		return error_set(err, ERROR_INVALID, "may not hold a NUL character");
	*(const char **)field = json_string_value(value);
	return 0;
}

int member_texts(struct arena *arena, json_t *value, void *field, struct error *err)
{
	if (!json_is_array(value))
		return document_mismatch(value, "a list of strings", err);
	for (size_t i = 0; i < json_array_size(value); i++)
		if (member_text(arena, json_array_get(value, i),
		                LIST_ADD(arena, (struct strings *)field), err) < 0)
			return error_wrap(err, "item %zu", i + 1);
	return 0;
}

int member_bool(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena;
	if (!json_is_boolean(value))
		return document_mismatch(value, "true or false", err);
	*(bool *)field = json_is_true(value);
	return 0;
}

int member_count(struct arena *arena, json_t *value, void *field, struct error *err)
{
	double number = json_number_value(value);

	(void)arena;
	if (!json_is_number(value))
		return document_mismatch(value, "a number", err);
	if (number < 0 || number > UINT32_MAX || number != (uint32_t)number)
		return error_set(err, ERROR_INVALID, "must be a whole number from 0 to %u",
		                 UINT32_MAX);
	*(uint32_t *)field = (uint32_t)number;
	return 0;
}

int member_any(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena, (void)err;
	*(json_t **)field = value;
	return 0;
}

void member_write_text(struct buffer *out, const char *name, const void *field)
{
	const char *const *text = field;

	if (*text)
		emit_text(out, name, *text);
}

void member_write_texts(struct buffer *out, const char *name, const void *field)
{
	const struct strings *list = field;

	if (!list->count)
		return;
	emit_open(out, name, '[');
	for (size_t i = 0; i < list->count; i++)
		emit_text(out, NULL, list->items[i]);
	emit_close(out, ']');
}

void member_write_bool(struct buffer *out, const char *name, const void *field)
{
	if (*(const bool *)field)
		emit_bool(out, name, true);
}

void member_write_count(struct buffer *out, const char *name, const void *field)
{
	if (*(const uint32_t *)field)
		emit_integer(out, name, *(const uint32_t *)field);
}

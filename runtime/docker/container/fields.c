/* fields.c - holding a request's JSON to a table of fields. */
#include "docker/container/fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { PATH_SIZE = 128 };

static const struct shape {
	json_type type, member_type; /* JSON_TRUE stands for both truth values */
	const char *name;
} shapes[FLAG_KIND_COUNT] = {
	[FLAG_SWITCH] = { JSON_TRUE, 0, "true or false" },
	[FLAG_TEXT] = { JSON_STRING, 0, "a string" },
	[FLAG_TEXTS] = { JSON_ARRAY, JSON_STRING, "a list of strings" },
	[FLAG_INTEGER] = { JSON_INTEGER, 0, "an integer" },
	[FLAG_OPTIONAL] = { JSON_INTEGER, 0, "an integer" },
	[FLAG_SIZE] = { JSON_INTEGER, 0, "an integer" },
	[FLAG_CPUS] = { JSON_INTEGER, 0, "an integer" },
	[FLAG_WORDS] = { JSON_ARRAY, JSON_STRING, "a list of strings" },
	[FLAG_PAIRS] = { JSON_OBJECT, JSON_STRING, "an object of strings" },
	[FLAG_SET] = { JSON_OBJECT, JSON_OBJECT, "an object of objects" },
	[FLAG_FILTERS] = { JSON_OBJECT, JSON_ARRAY, "an object of lists" },
	[FLAG_PORTS] = { JSON_OBJECT, JSON_ARRAY, "an object of lists" },
	[FLAG_MOUNTS] = { JSON_ARRAY, JSON_OBJECT, "a list of objects" },
	[FLAG_RATES] = { JSON_ARRAY, JSON_OBJECT, "a list of objects" },
	[FLAG_DEVICES] = { JSON_ARRAY, JSON_OBJECT, "a list of objects" },
	[FLAG_ULIMITS] = { JSON_ARRAY, JSON_OBJECT, "a list of objects" },
};

int fields_refuse(struct error *err, const char *fmt, ...)
{
	char what[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(what, sizeof(what), fmt, args);
	va_end(args);
	return error_set(err, ERROR_UNSUPPORTED,
	                 "%s is not supported by tuckbox; see DIFFERENCES in tuckbox-docker(1)",
	                 what);
}

bool words_have(const char *words, const char *word)
{
	for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
		if (strncmp(words, word, size) == 0 && !word[size])
			return true;
	return false;
}

static int refuse(const struct flag *field, const char *value, struct error *err)
{
	const char *space = *value ? " " : "";

	if (!field->name)
		return fields_refuse(err, "%s%s%.100s", field->path, space, value);
	if (field->letter)
		return fields_refuse(err, "-%c, --%s%s%.100s (%s)", field->letter, field->name,
		                     space, value, field->path);
	return fields_refuse(err, "--%s%s%.100s (%s)", field->name, space, value, field->path);
}

/* `word` is what the table's list of supported values applies to. */
static int check_part(const struct flag *field, const json_t *part, json_type type,
                      const char *word, struct error *err)
{
	if (json_typeof(part) != type && !(field->kind == FLAG_PORTS && json_is_null(part)))
		return error_set(err, ERROR_INVALID, "%s must be %s", field->path,
		                 shapes[field->kind].name);
	if (word && field->only && !words_have(field->only, word))
		return refuse(field, word, err);
	return 0;
}

static int check_value(const struct flag *field, json_t *value, struct error *err)
{
	const struct shape *shape = &shapes[field->kind];
	const char *key;
	json_t *member;
	size_t i;

	if (!field->help)
		return refuse(field, "", err);
	if (check_part(field, value, shape->type, json_string_value(value), err) < 0)
		return -1;
	json_array_foreach (value, i, member)
		if (check_part(field, member, shape->member_type, json_string_value(member), err) <
		    0)
			return -1;
	json_object_foreach (value, key, member)
		if (check_part(field, member, shape->member_type, key, err) < 0)
			return -1;
	return 0;
}

static int take_field(const struct flag *field, json_t *value, json_t *out, struct error *err)
{
	bool says_zero = (field->kind == FLAG_OPTIONAL && json_is_integer(value)) ||
	                 (field->kind == FLAG_WORDS && json_is_array(value));

	if (document_is_zero(value) && !says_zero)
		return 0;

	json_auto_t *taken = field->kind == FLAG_WORDS && json_is_string(value)
	                             ? json_pack("[O]", value)
	                             : json_deep_copy(value);
	if (check_value(field, taken, err) < 0)
		return -1;
	document_set(out, field->path, json_incref(taken));
	return 0;
}

static int take_members(const struct flag *fields, const char *prefix, const json_t *object,
                        json_t *out, struct error *err);

/* Like Go, this takes a key in any letter case. */
static int take_member(const struct flag *fields, const char *path, json_t *value, json_t *out,
                       struct error *err)
{
	size_t size = strlen(path);

	for (const struct flag *field = fields; field->path; field++) {
		if (strncasecmp(field->path, path, size) != 0)
			continue;
		if (!field->path[size])
			return take_field(field, value, out, err);
		if (field->path[size] == '.' && json_is_object(value))
			return take_members(fields, path, value, out, err);
	}
	return document_is_zero(value) ? 0 : fields_refuse(err, "%s", path);
}

static int take_members(const struct flag *fields, const char *prefix, const json_t *object,
                        json_t *out, struct error *err)
{
	char path[PATH_SIZE];
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)object, key, value) {
		snprintf(path, sizeof(path), "%.60s%s%.60s", prefix, *prefix ? "." : "", key);
		if (take_member(fields, path, value, out, err) < 0)
			return -1;
	}
	return 0;
}

static json_t *zero_of(enum flag_kind kind)
{
	if (kind == FLAG_SWITCH)
		return json_false();
	if (kind == FLAG_TEXT)
		return json_string("");
	if (kind == FLAG_PAIRS)
		return json_object();
	return shapes[kind].type == JSON_INTEGER && kind != FLAG_OPTIONAL ? json_integer(0)
	                                                                  : json_null();
}

json_t *fields_check(const struct flag *fields, const json_t *body, struct error *err)
{
	json_auto_t *out = json_object();

	for (const struct flag *field = fields; field->path; field++)
		document_set(out, field->path, zero_of(field->kind));
	return take_members(fields, "", body, out, err) < 0 ? NULL : json_incref(out);
}

/* metadata.c - an image's description as lines of "KEY VALUE", with % escapes in the values. */
#include "catalog/metadata.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/sha256.h"

#define HEADING "tuckbox-image "

/* Format 2 adds the fields from this index on. An image that has none of them is written in format
 * 1, which older versions of tuckbox can import. */
enum { FORMAT_VERSION = 2, FORMAT_1_FIELDS = 13 };

/* A word is safe as a file name, an argument and on a terminal; a text holds any byte but NUL. */
enum field_kind { FIELD_WORD, FIELD_TEXT, FIELD_LIST, FIELD_NUMBER };

static const struct field {
	const char *key;
	enum field_kind kind;
	size_t offset;
} fields[] = {
	{ "digest", FIELD_WORD, offsetof(struct image, digest) },
	{ "size", FIELD_NUMBER, offsetof(struct image, size_bytes) },
	{ "created", FIELD_NUMBER, offsetof(struct image, created_s) },
	{ "arch", FIELD_WORD, offsetof(struct image, arch) },
	{ "language", FIELD_WORD, offsetof(struct image, language) },
	{ "version", FIELD_WORD, offsetof(struct image, version) },
	{ "recipe", FIELD_WORD, offsetof(struct image, recipe) },
	{ "suite", FIELD_WORD, offsetof(struct image, suite) },
	{ "env", FIELD_LIST, offsetof(struct image, env) },
	{ "entrypoint", FIELD_LIST, offsetof(struct image, entrypoint) },
	{ "cmd", FIELD_LIST, offsetof(struct image, cmd) },
	{ "workdir", FIELD_TEXT, offsetof(struct image, workdir) },
	{ "user", FIELD_TEXT, offsetof(struct image, user) },
	{ "stop-signal", FIELD_TEXT, offsetof(struct image, stop_signal) },
	{ "author", FIELD_TEXT, offsetof(struct image, author) },
	{ "comment", FIELD_TEXT, offsetof(struct image, comment) },
	{ "label", FIELD_LIST, offsetof(struct image, labels) },
	{ "port", FIELD_LIST, offsetof(struct image, ports) },
	{ "volume", FIELD_LIST, offsetof(struct image, volumes) },
	{ "shell", FIELD_LIST, offsetof(struct image, shell) },
	{ "ancestor", FIELD_LIST, offsetof(struct image, ancestors) },
};

bool metadata_is_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_' &&
		    (at == text || !strchr(".+-", *at)))
			return false;
	return *text && strlen(text) <= 128;
}

static bool unescape(char *text)
{
	for (const char *from = text; (*text = *from++); text++) {
		if (*text != '%')
			continue;
		if (!isxdigit((unsigned char)from[0]) || !isxdigit((unsigned char)from[1]))
			return false;
		*text = (char)strtoul((char[]){ from[0], from[1], '\0' }, NULL, 16);
		if (!*text)
			return false;
		from += 2;
	}
	return true;
}

static bool parse_value(struct arena *arena, enum field_kind kind, char *value, void *slot)
{
	if (!unescape(value))
		return false;
	if (kind == FIELD_NUMBER) {
		*(uint64_t *)slot = strtoull(value, NULL, 10);
		return *value && !value[strspn(value, "0123456789")] && strlen(value) < 16;
	}
	if (kind == FIELD_LIST)
		strings_add(arena, slot, value);
	else
		*(const char **)slot = value;
	return kind != FIELD_WORD || metadata_is_word(value);
}

static bool parse_line(struct arena *arena, char *line, struct image *out)
{
	const char *key = strsep(&line, " ");

	for (size_t i = 0; line && i < ARRAY_SIZE(fields); i++)
		if (strcmp(fields[i].key, key) == 0)
			return parse_value(arena, fields[i].kind, line,
			                   (char *)out + fields[i].offset);
	return false;
}

int metadata_parse(struct arena *arena, const char *text, struct image *out, struct error *err)
{
	char *rest = arena_text(arena, text);
	const char *heading = strsep(&rest, "\n");

	*out = (struct image){ 0 };
	if (!rest || strncmp(heading, HEADING, strlen(HEADING)) != 0)
		return error_set(err, ERROR_INVALID, "its description is damaged in line 1");
	unsigned long version = strtoul(heading + strlen(HEADING), NULL, 10);
	if (version < 1 || version > FORMAT_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"it has format %lu and this tuckbox reads format %d; upgrade tuckbox",
			version, FORMAT_VERSION);

	for (unsigned number = 2; *rest; number++) {
		char *line = strsep(&rest, "\n");
		if (!rest || !parse_line(arena, line, out))
			return error_set(err, ERROR_INVALID,
			                 "its description is damaged in line %u", number);
	}
	if (out->digest && !sha256_is_hex(out->digest))
		return error_set(err, ERROR_INVALID, "its description has a damaged digest");
	return 0;
}

static void format_line(struct buffer *out, const char *key, const char *value)
{
	buffer_format(out, "%s ", key);
	for (const char *at = value; *at; at++)
		if (*at == '%' || iscntrl((unsigned char)*at))
			buffer_format(out, "%%%02x", (unsigned char)*at);
		else
			buffer_add(out, at, 1);
	buffer_add_text(out, "\n");
}

static void format_field(struct buffer *out, const struct field *field, const void *slot)
{
	const struct strings *list = slot;
	const char *const *text = slot;
	const uint64_t *number = slot;

	if (field->kind == FIELD_LIST) {
		for (size_t i = 0; i < list->count; i++)
			format_line(out, field->key, list->items[i]);
	} else if (field->kind == FIELD_NUMBER) {
		if (*number)
			buffer_format(out, "%s %" PRIu64 "\n", field->key, *number);
	} else if (*text) {
		format_line(out, field->key, *text);
	}
}

void metadata_format(const struct image *image, struct buffer *out)
{
	AUTO_BUFFER struct buffer newer = { 0 };

	for (size_t i = FORMAT_1_FIELDS; i < ARRAY_SIZE(fields); i++)
		format_field(&newer, &fields[i], (const char *)image + fields[i].offset);
	buffer_format(out, HEADING "%d\n", newer.size ? FORMAT_VERSION : 1);
	for (size_t i = 0; i < FORMAT_1_FIELDS; i++)
		format_field(out, &fields[i], (const char *)image + fields[i].offset);
	buffer_add_text(out, newer.size ? newer.data : "");
}

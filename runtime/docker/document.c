/* document.c - JSON documents, reached by dotted paths. */
#include "docker/document.h"

#include <string.h>

#include "base/json.h"
#include "catalog/configuration.h"

json_t *document_get(const json_t *document, const char *path)
{
	for (;;) {
		size_t size = strcspn(path, ".");
		json_t *member = json_object_getn(document, path, size);
		if (!path[size])
			return member;
		document = member;
		path += size + 1;
	}
}

const char *document_text(const json_t *document, const char *path)
{
	return json_string_value(document_get(document, path)) ?: "";
}

int64_t document_integer(const json_t *document, const char *path)
{
	return json_integer_value(document_get(document, path));
}

bool document_true(const json_t *document, const char *path)
{
	const json_t *value = document_get(document, path);

	return json_is_true(value);
}

struct strings document_strings(struct arena *arena, const json_t *document, const char *path)
{
	const json_t *array = document_get(document, path);
	struct strings texts = { 0 };

	for (size_t i = 0; i < json_array_size(array); i++)
		strings_add(arena, &texts, json_string_value(json_array_get(array, i)) ?: "");
	return texts;
}

void document_set(json_t *document, const char *path, json_t *value)
{
	for (size_t size; path[size = strcspn(path, ".")]; path += size + 1) {
		json_t *member = json_object_getn(document, path, size);
		if (!json_is_object(member))
			json_object_setn_new(document, path, size, member = json_object());
		document = member;
	}
	json_object_set_new(document, path, value);
}

void document_append(json_t *document, const char *path, json_t *value)
{
	json_t *array = document_get(document, path);

	if (!json_is_array(array))
		document_set(document, path, array = json_array());
	json_array_append_new(array, value);
}

json_t *document_string(const char *text)
{
	AUTO_BUFFER struct buffer mended = { 0 };
	json_t *string = json_string(text);

	if (string)
		return string;
	emit_text(&mended, NULL, text);
	return json_loads(mended.data, JSON_DECODE_ANY, NULL);
}

json_t *document_list(const struct strings *texts)
{
	json_t *array = texts->count ? json_array() : json_null();

	for (size_t i = 0; i < texts->count; i++)
		json_array_append_new(array, document_string(texts->items[i]));
	return array;
}

json_t *document_of_configuration(const struct image *image)
{
	AUTO_BUFFER struct buffer text = { 0 };

	configuration_emit(&text, NULL, image);
	return json_loadb(text.data, text.size, 0, NULL);
}

bool document_is_zero(const json_t *value)
{
	return !json_is_true(value) && json_number_value(value) == 0 &&
	       !json_string_length(value) && !json_array_size(value) && !json_object_size(value);
}

static int add_to_buffer(const char *data, size_t size, void *out)
{
	buffer_add(out, data, size);
	return 0;
}

void document_dump(struct buffer *out, const json_t *value, unsigned indent)
{
	json_dump_callback(value, add_to_buffer, out,
	                   JSON_ENCODE_ANY | (indent ? JSON_INDENT(indent) : JSON_COMPACT));
}

static int by_bytes(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct strings document_keys(struct arena *arena, const json_t *object)
{
	struct strings keys = { 0 };
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)object, key, value)
		strings_add(arena, &keys, key);
	if (keys.count)
		qsort(keys.items, keys.count, sizeof(*keys.items), by_bytes);
	return keys;
}

struct strings document_pairs(struct arena *arena, const json_t *object)
{
	struct strings keys = document_keys(arena, object), pairs = { 0 };

	for (size_t i = 0; i < keys.count; i++) {
		const char *value = json_string_value(json_object_get(object, keys.items[i]));
		if (value)
			strings_add(arena, &pairs,
			            arena_format(arena, "%s=%s", keys.items[i], value));
	}
	return pairs;
}

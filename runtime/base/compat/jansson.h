/* jansson.h - jansson 2.13, as in Ubuntu 22.04, takes no key by its length. */
#pragma once

#include_next <jansson.h>

#if JANSSON_VERSION_HEX < 0x020e00
#include <string.h>

static inline json_t *json_object_getn(const json_t *object, const char *key, size_t size)
{
	char *copy = strndup(key, size);
	json_t *value = json_object_get(object, copy);

	free(copy);
	return value;
}

static inline int json_object_setn_new(json_t *object, const char *key, size_t size, json_t *value)
{
	char *copy = strndup(key, size);
	int result = json_object_set_new(object, copy, value);

	free(copy);
	return result;
}
#endif

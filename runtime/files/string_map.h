/* string_map.h - a map from strings to strings, whose cost no choice of keys can raise. */
#pragma once

#define AUTO_STRING_MAP __attribute__((cleanup(string_map_free)))

/* Starts zeroed. */
struct string_map {
	void *root;
};

/* Copies both strings. */
void string_map_set(struct string_map *map, const char *key, const char *value);

/* NULL if the key is missing. */
const char *string_map_get(const struct string_map *map, const char *key);
void string_map_free(struct string_map *map);

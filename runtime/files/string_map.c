/* string_map.c - a search tree of "KEY\0VALUE". */
#include "files/string_map.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

void string_map_set(struct string_map *map, const char *key, const char *value)
{
	char *pair, **slot;

	if (asprintf(&pair, "%s%c%s", key, '\0', value) < 0 ||
	    !(slot = tsearch(pair, &map->root, compare)))
		abort();
	if (*slot != pair)
		free(*slot);
	*slot = pair;
}

const char *string_map_get(const struct string_map *map, const char *key)
{
	char **slot = tfind(key, &map->root, compare);

	return slot ? *slot + strlen(key) + 1 : NULL;
}

void string_map_free(struct string_map *map)
{
	tdestroy(map->root, free);
	map->root = NULL;
}

/* memory_store.h - a object store in memory, so that a fuzz target's input becomes objects at once.
 */
#pragma once

#include <string.h>

#include "snapshot/object_store.h"

struct memory_objects {
	struct digest_map values;
	struct store store;
	struct object_store objects;
};

static inline int memory_get(struct store *store, const char *folder, const char *name,
                             struct buffer *out, struct error *err)
{
	struct digest key = digest_of(name, strlen(name));
	const struct buffer *value = digest_map_find(store->state, &key);

	if (value)
		buffer_add(out, value->data, value->size);
	return value != NULL;
}

static inline int memory_put(struct store *store, const char *folder, const char *name,
                             const struct buffer *value, struct error *err)
{
	struct digest_map *values = store->state;
	struct digest key = digest_of(name, strlen(name));

	*(struct buffer *)digest_map_add(values, &key, sizeof(*value)) =
		(struct buffer){ .data = arena_copy(&values->arena, value->data, value->size),
		                 .size = value->size };
	return 0;
}

static inline void memory_objects_open(struct memory_objects *memory)
{
	static const struct store_driver driver = { .get = memory_get, .put = memory_put };

	*memory =
		(struct memory_objects){ .store = { .driver = &driver, .state = &memory->values } };
	object_store_open(&memory->store, &(struct sha256_hex){ "" }, 0, &memory->objects);
	memory->objects.locked = true;
}

static inline void memory_objects_close(struct memory_objects *memory)
{
	object_store_close(&memory->objects);
	digest_map_free(&memory->values);
}

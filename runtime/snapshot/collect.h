/* collect.h - removing the objects that no revision refers to. */
#pragma once

#include "snapshot/object_store.h"

/* Takes the family's lock, and leaves it taken. Removes nothing while a head of the family, or a
 * manifest, is damaged, since nobody can tell then what is in use. */
int collect_family(struct object_store *objects, struct error *err);

/* Every family of a store. One that fails does not hold up the rest. */
int collect_store(struct store *store, uint64_t wait_ms, struct error *err);

/* The ids of the sessions that may be of the family, the founder first. */
int collect_list_members(struct object_store *objects, struct arena *arena, struct strings *out,
                         struct error *err);

/* manifest.h - the object that names a snapshot, and all of its other objects. */
#pragma once

#include "snapshot/object_store.h"

#define AUTO_MANIFEST __attribute__((cleanup(manifest_free)))

enum { MANIFEST_MAX_OBJECTS = 98000 };

/* Starts zeroed. Both hold digests, in order. */
struct manifest {
	struct buffer pages;  /* of entries */
	struct buffer chunks; /* of large files' content; each file takes the next few */
};

int manifest_load(struct object_store *objects, const struct digest *name, struct manifest *out,
                  struct error *err);
int manifest_save(struct object_store *objects, const struct manifest *manifest, struct digest *out,
                  struct error *err);
void manifest_free(struct manifest *manifest);

/* Adds the snapshot's name, and that of each of its objects, to `marks`. */
int manifest_mark(struct object_store *objects, const struct digest *name, struct digest_map *marks,
                  struct error *err);

/* Puts all of a snapshot's objects into another object store. */
int manifest_copy(struct object_store *from, const struct digest *name, struct object_store *to,
                  struct error *err);

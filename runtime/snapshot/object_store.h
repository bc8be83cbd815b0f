/* object_store.h - the objects of one family of sessions: compressed, and named by their content.
 *
 * A family is a session and its forks. Whoever adds or removes objects, or moves a head of the
 * family, holds its lock, so the collector never sees half of a save. */
#pragma once

#include "snapshot/digest.h"
#include "snapshot/store/store.h"

enum { OBJECT_MAX_BYTES = 3 << 20 };

struct object_store {
	struct store *store;
	struct sha256_hex family;
	char folder[80], lock[80];
	uint64_t wait_ms; /* for the lock */
	bool locked;
	struct digest_map present; /* objects that need not be put, since nothing can remove them */
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
	struct buffer packed;
};

void object_store_open(struct store *store, const struct sha256_hex *family, uint64_t wait_ms,
                       struct object_store *out);
void object_store_close(struct object_store *objects);

/* Each does nothing if that is the state already. */
int object_store_lock(struct object_store *objects, struct error *err);
int object_store_unlock(struct object_store *objects, struct error *err);

/* Takes the lock, unless the object is present. */
int object_store_put(struct object_store *objects, const struct buffer *bytes, struct digest *out,
                     struct error *err);

/* Replaces the content of `out`. An object that is missing, or is not what its name says, is
 * damage. */
int object_store_get(struct object_store *objects, const struct digest *name, struct buffer *out,
                     struct error *err);

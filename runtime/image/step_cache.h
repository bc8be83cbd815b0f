/* step_cache.h - the results of Dockerfiles' steps, as the files steps/KEY under paths.images.
 *
 * A build works with hard links of its own, so any entry may be removed at any time. */
#pragma once

#include "base/sha256.h"
#include "settings/paths.h"

#define STEP_CACHE_MAX_BYTES (UINT64_C(4) << 30)

/* If there is such an entry, links it as `file`, which must be in the store's scratch space. */
bool step_cache_get(const struct paths *paths, const struct sha256_hex *key, const char *file);

/* `file` stays where it is, and must not change afterwards. An earlier entry is replaced. */
int step_cache_put(const struct paths *paths, const struct sha256_hex *key, const char *file,
                   struct error *err);

/* Removes the entries that were used longest ago, until the rest fit. Returns the bytes freed. */
uint64_t step_cache_trim(const struct paths *paths, uint64_t max_bytes);

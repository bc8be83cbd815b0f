/* listing.h - what concerns all containers: inspecting, listing, pruning and tidying. */
#pragma once

#include "docker/container/store.h"

/* The record, without what only tuckbox reads. */
json_t *listing_inspect(const struct container *container);

/* Summaries, the newest first. `filters` maps a name to a list or a set of values, and may be
 * NULL. A positive `limit` takes that many, in any state. */
json_t *listing_containers(struct store *store, bool all, int64_t limit, const json_t *filters,
                           struct error *err);

/* Removes the stopped containers that match. Returns Docker's report. */
json_t *listing_prune(struct store *store, const json_t *filters, struct error *err);

/* Removes what has expired. It looks at most once a minute, so it is cheap to call. */
void listing_tidy(struct store *store);

/* The values that `filters` has under `name`. */
struct strings filter_values(struct arena *arena, const json_t *filters, const char *name);

/* Fails unless each name in `filters` is among the space-separated `known`. */
int filters_check(const json_t *filters, const char *known, struct error *err);

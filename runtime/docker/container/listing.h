/* listing.h - what concerns all containers: listing, pruning and tidying. */
#pragma once

#include "docker/container/store.h"

#define AUTO_CONTAINERS __attribute__((cleanup(listing_free)))

/* Their directories are not open. */
struct containers {
	struct container *items;
	size_t count;
};

/* The newest first. `filters` maps a name to a list or a set of values, and may be NULL. A positive
 * `limit` takes that many, in any state. */
int listing_containers(struct store *store, bool all, int64_t limit, const json_t *filters,
                       struct containers *out, struct error *err);
void listing_free(struct containers *containers);

/* Removes the stopped containers that match. Returns Docker's report. */
json_t *listing_prune(struct store *store, const json_t *filters, struct error *err);

/* Removes what has expired. It looks at most once a minute, so it is cheap to call. */
void listing_tidy(struct store *store);

/* The values that `filters` has under `name`. */
struct strings filter_values(struct arena *arena, const json_t *filters, const char *name);

/* For one value of a `name` filter, which is a regular expression. */
int filter_matches_name(const char *pattern, const char *name, struct error *err);

/* Whether `labels` has every value of the `label` filter. */
bool filter_matches_labels(const json_t *filters, const json_t *labels);

/* Fails unless each name in `filters` is among the space-separated `known`. */
int filters_check(const json_t *filters, const char *known, struct error *err);

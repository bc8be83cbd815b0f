/* spec_cache.h - the most recent specs, with what it takes to build their sandboxes.
 */
#pragma once

#include "keeper/keeper.h"

/* Finds or adds the entry of the spec in `wire_form`, and puts it first. */
struct cached_spec *spec_cache_use(struct keeper *keeper, const struct buffer *wire_form,
                                   const struct layers *layers, const struct greeting *greeting,
                                   struct error *err);

/* Whether it can have spares. */
bool spec_cache_allows_spares(const struct cached_spec *cached);

/* Forgets those that are stale or of no more use, or all, and ends their spares and heirs. */
void spec_cache_sweep(struct keeper *keeper, bool all);

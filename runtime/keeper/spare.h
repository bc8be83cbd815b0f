/* spare.h - sandboxes that are built ahead of time, for the specs that were used last. */
#pragma once

#include "keeper/keeper.h"

/* Returns a spare of this spec, or else a new jail. Each is given out once. */
struct jail_entry *spare_take(struct keeper *keeper, struct cached_spec *cached, struct error *err);

/* Ends the spares that are over budget, and builds one that is missing. Returns when to
 * call it again. */
uint64_t spare_refill(struct keeper *keeper, uint64_t now_us);

/* Ends those whose settings or profile have been edited. */
void spare_drop_outdated(struct keeper *keeper);

/* Templates come out of the same memory as spares, and first. */
uint64_t spare_room_for_templates(const struct keeper *keeper);

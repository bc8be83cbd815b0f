/* guard.h - polling the host's memory once, on behalf of all jails that are idle. See struct
 * shared_usage. */
#pragma once

#include "keeper/keeper.h"

int guard_open(struct keeper *keeper, struct error *err);

/* Returns when to call it again. */
uint64_t guard_tick(struct keeper *keeper, uint64_t now_us);

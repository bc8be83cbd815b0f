/* pool.h - the caps on all of a user's sandboxes together: a parent cgroup, or else the shared
 * usage. */
#pragma once

#include "keeper/keeper.h"

/* Settles which controllers the sandboxes get. */
int pool_create(struct keeper *keeper, struct error *err);

/* Returns 1 if these settings differ from those in force. */
int pool_apply(struct keeper *keeper, const struct pool *pool, struct error *err);

/* Removes the cgroups of jails that were killed. */
void pool_sweep(const struct keeper *keeper);
void pool_remove(struct keeper *keeper);

/* layout.h - the sandbox of a container: its plan, and what is done once it is open. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/instance.h"

/* Fails, with the remedy, if the store's file system cannot keep a root's writes. */
int layout_check_store(const struct store *store, struct error *err);

/* Whether an earlier sandbox has left files. */
bool layout_has_files(const struct container *container);

/* Whether its root or one of its anonymous volumes has files that removing it would lose. */
bool layout_has_writes(const struct container *container);

/* With `throwaway` the root's writes stay in memory, which lets a spare serve. The command still
 * lacks its user, and the network is not started. */
int layout_open(const struct container *container, bool throwaway, struct plan *plan,
                struct instance *out, struct error *err);

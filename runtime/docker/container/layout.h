/* layout.h - the sandbox of a container: its plan, and what is done once it is open. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

/* Whether an earlier sandbox has left files. */
bool layout_has_files(const struct container *container);

/* With `throwaway` the root's writes stay in memory, which lets a spare serve. The command still
 * lacks its user. */
int layout_open(const struct container *container, bool throwaway, struct plan *plan,
                struct sandbox *out, struct error *err);

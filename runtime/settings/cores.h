/* cores.h - how many programs can compute at once without slowing each other. */
#pragma once

#include "contract/spec.h"

/* The cores that this process may run on. */
uint64_t cores_allowed(void);

/* Those, within the CPU quotas of this process's cgroups and of the pool. At least 1. */
uint64_t cores_available(const struct pool *pool);

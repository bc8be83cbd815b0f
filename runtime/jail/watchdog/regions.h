/* regions.h - anonymous shared memory, for the watchdog. */
#pragma once

#include "jail/jail.h"

/* Follows a census. `any_mapped` tells that some member has shared pages mapped, and `known_bytes`
 * is the sandbox's shared memory of other kinds. */
uint64_t regions_read(struct jail *jail, bool any_mapped, uint64_t known_bytes);

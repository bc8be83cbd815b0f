/* reuse.h - making a per-call sandbox as good as new, to spare the next call a restore. */
#pragma once

#include "sandbox/instance.h"

/* How long such a sandbox waits for the next call, and the least workspace that is worth it. */
enum { REUSE_WAIT_US = 3000000, REUSE_MIN_BYTES = 4 << 20 };

/* Removes all that a command has left, other than what a snapshot holds. Returns false if anything
 * may remain; the sandbox must then be ended. It must be frozen, with no command left running. */
bool reuse_reset(struct instance *instance, const struct spec *spec);

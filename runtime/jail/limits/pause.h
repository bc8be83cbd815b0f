/* pause.h - pausing all of the sandbox's processes: for a caller, the CPU quota or a disk walk.
 *
 * The cgroup's freezer does it, or else the watchdog. Neither is visible to job control. */
#pragma once

#include "jail/jail.h"

/* Takes JAIL_FREEZE. A caller that freezes is answered once nothing runs, or with an error. */
void pause_request(struct jail *jail, struct caller *caller, bool frozen);

/* Pauses or resumes as all reasons together now say. Returns when to call it again. */
uint64_t pause_tick(struct jail *jail, uint64_t now_us);

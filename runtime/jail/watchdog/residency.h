/* residency.h - counting the pages of anonymous shared memory that no page table has.
 *
 * A region keeps the pages that a process has dropped with madvise(2), or wrote before it exited.
 * Nothing in /proc shows them to an ordinary user. Only mincore(2) does, and only to a process
 * that maps the region. So before a sandbox is ended for what its regions might hold, one of its
 * paused threads is made to call mincore, as a debugger would, and is then put back as it was. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* Follows a scan of the paused sandbox. Returns what its regions hold, with any part that could
 * not be asked for counted whole. */
uint64_t residency_measure(struct watchdog *watchdog);

/* estimate.h - how much memory the sandbox holds, from the last poll and the last scan.
 *
 * The figure has one meaning with the memory controller and without: what the kernel could not
 * take back without swap, apart from the sandbox's files, with each page counted once. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* The fastest that a program is taken to fill objects that only a scan can see, for each
 * microsecond that it spends in the kernel. */
enum { HIDDEN_FILL_BYTES_PER_US = 16384 };

struct estimate {
	uint64_t certain_bytes;      /* the counters show that much now */
	uint64_t measured_bytes;     /* with what the last scan found */
	uint64_t known_bytes;        /* and with what that could not measure, at its worst */
	uint64_t unknown_bytes;      /* what may have come since, for all that the counters show */
	uint64_t unknown_anon_bytes; /* the part of that which only a count of pages would settle */
	bool has_relatives;          /* some processes may share anonymous pages */
	bool has_stale_memfds;
};

/* Follows processes_poll. Also sets each task's usage.memory_bytes. */
int estimate_make(struct watchdog *watchdog, struct estimate *out, struct error *err);

/* Takes in a scan that has succeeded. */
void estimate_learn(struct watchdog *watchdog);

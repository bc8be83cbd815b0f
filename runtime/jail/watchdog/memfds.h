/* memfds.h - the files that programs make with memfd_create(2).
 *
 * A memfd that is only mapped has a size that nothing shows. So init makes each one for the
 * program, and keeps a reference to weigh it by. That reference also keeps its memory, until a scan
 * of the paused sandbox has found that the program has let go of it. */
#pragma once

#include "jail/watchdog/watchdog.h"

struct memfd_weight {
	uint64_t all_bytes;
	uint64_t held_bytes; /* of those that the last scan found the program to have */
	uint64_t unheld_count;
};

/* Returns the descriptor for the program. Sets errno. */
int memfds_create(struct watchdog *watchdog, const char *name, unsigned flags);

int memfds_weigh(const struct watchdog *watchdog, struct memfd_weight *out, struct error *err);

/* Follows a scan. */
void memfds_update(struct watchdog *watchdog);

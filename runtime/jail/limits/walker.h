/* walker.h - the process that adds up the sandbox's files on a host disk.
 *
 * A walk takes as long as the program likes, so the jail's loop never makes one. */
#pragma once

#include "jail/jail.h"

struct disk_tally {
	uint64_t bytes, files;
};

/* Whether there are such files: a root on a host disk, or a bind that counts against the limit. */
bool walker_is_needed(const struct jail *jail);

/* Sets disk.walker_pid, walker_fd and host_fd. Each message to the walker is answered with a
 * struct disk_tally, or with the error that cut the walk short. It must be started before the jail
 * makes the sandbox's pid namespace. */
int walker_start(struct jail *jail, struct error *err);

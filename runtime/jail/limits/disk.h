/* disk.h - holding to the disk limit the files that lie on a host disk, which gives no ENOSPC.
 *
 * The host's free space says when to walk them. Only a walk says how large they are. */
#pragma once

#include "jail/jail.h"

/* Starts the walker, if the sandbox needs one, and takes the first walk. */
int disk_start(struct jail *jail, struct error *err);
void disk_end(struct jail *jail);

/* Starts a walk if one is due. Returns when to call it again. */
uint64_t disk_tick(struct jail *jail, uint64_t now_us);

/* Ends every task if the walk has found the sandbox over its limit. */
int disk_hear_walker(struct jail *jail, struct error *err);

/* What is in use on the sandbox's own disk. A failure fails the jail. */
uint64_t disk_tmpfs_bytes(struct jail *jail);

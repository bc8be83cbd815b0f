/* upper.h - a writable root whose files lie on a host disk, which sets no limit by itself. */
#pragma once

#include "jail/jail.h"

/* Mounts spec->upper_dir, or else a new scratch directory, on the stage's "upper". */
int upper_attach(struct jail *jail, struct error *err);

/* Whether these files and those on the sandbox's disk have outgrown the disk limit. */
bool upper_is_over(struct jail *jail, uint64_t now_us);

/* Unmounts the root, and removes a scratch directory. No program may be running. */
void upper_release(struct jail *jail);

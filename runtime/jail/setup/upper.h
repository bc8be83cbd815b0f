/* upper.h - a writable root whose files lie on a host disk. */
#pragma once

#include "jail/jail.h"

/* Mounts spec->upper_dir, or else a new scratch directory, on the stage's "upper". */
int upper_attach(struct jail *jail, struct error *err);

/* Unmounts the root, and removes a scratch directory. No program may be running. */
void upper_release(struct jail *jail);

/* bind.h - the host's files that a sandbox is given. */
#pragma once

#include "jail/jail.h"

/* Mounts spec.root_bind where the overlay would be. */
int bind_mount_root(const struct jail *jail, struct error *err);

/* Fills jail->bind_fds with mounts that are attached nowhere. Comes before the pid namespace,
 * whose first process must be init. */
int bind_open_all(struct jail *jail, struct error *err);

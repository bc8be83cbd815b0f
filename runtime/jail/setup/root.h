/* root.h - the sandbox's disk and its root file system. */
#pragma once

#include "jail/jail.h"

/* Mounts an overlay of the skeleton and the layers on the stage's "root". */
int root_mount(struct jail *jail, struct error *err);

/* Makes the stage the root, if no heir will need the host's files. Each then has few mounts to
 * copy. */
int root_shed_host(struct jail *jail, struct error *err);

/* Opens root_fd and disk_fd, and mounts the stage's "disk" unless a writable root has needed it. */
int root_open(struct jail *jail, struct error *err);

/* Mounts an overlay. With an `upper` directory, which it fills, the overlay is writable. */
int root_overlay(struct jail *jail, const char *target, const char *lower, const char *upper,
                 struct error *err);

/* Makes "root" the root of the jail and of init, and lets go of the host's mounts. */
int root_enter(struct jail *jail, struct error *err);

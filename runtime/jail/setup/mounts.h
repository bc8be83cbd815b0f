/* mounts.h - what is mounted on the sandbox's root, before the jail enters it. */
#pragma once

#include "jail/jail.h"

/* /dev, which is read-only and the same for every heir. */
int mounts_make_dev(struct jail *jail, struct error *err);

/* /dev/pts. */
int mounts_make_own(struct jail *jail, struct error *err);

/* Restricts /proc, which init has mounted, and then makes the spec's mounts in order. */
int mounts_make_rest(struct jail *jail, struct error *err);

/* In a live sandbox: mounts its file `source` over another, and returns the mount. */
int mounts_cover(const struct jail *jail, const char *source, int target_fd, struct error *err);
int mounts_uncover(const struct jail *jail, int cover_fd, struct error *err);

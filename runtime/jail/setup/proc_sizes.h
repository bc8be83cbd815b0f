/* proc_sizes.h - the files of /proc that tell the machine's size, cut to the spec's. */
#pragma once

#include "jail/jail.h"

/* Writes what all of a jail's heirs have in common. */
int proc_sizes_prepare(struct jail *jail, struct error *err);

/* Writes the rest among the generated files, and adds the names of all to `out`. cpuinfo and stat
 * are left to the kernel where the sandbox has all the host's cores. */
int proc_sizes_create(struct jail *jail, struct strings *out, struct error *err);

/* Brings meminfo and stat up to date, unless that was done a moment ago. */
void proc_sizes_refresh(const struct jail *jail, uint64_t now_us);

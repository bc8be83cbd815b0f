/* memory.h - how much memory the sandbox's programs hold, apart from their files.
 *
 * The figure has one meaning with the memory controller and without: what the kernel could not
 * take back without swap, with each page counted once. */
#pragma once

#include "jail/jail.h"

int memory_start(struct jail *jail, struct error *err);

/* A cheap figure that grows by at least as much as the sandbox's memory, unless something else
 * shrinks at the same time. */
int64_t memory_gauge(struct jail *jail);

/* Returns the sandbox's memory, and sets each task's memory_bytes. Call memory_gauge first. */
uint64_t memory_read(struct jail *jail);

/* The most that a task has held, as far as can be told once its processes have been reaped. It
 * sees a peak that fell between two readings. */
uint64_t memory_peak(const struct jail *jail, const struct task *task);

/* What is in use on the sandbox's disk. */
uint64_t memory_disk_bytes(const struct jail *jail);

/* Opens a new file with no name, whose content counts as memory. Sets errno. */
int memory_open_file(struct jail *jail);

/* cpu.h - CPU time, and the weight and the quota where no cgroup holds them. */
#pragma once

#include "jail/jail.h"

/* The weight that is in force, and the nice value that gives it. */
uint64_t cpu_shares(const struct jail *jail);
int cpu_nice(const struct jail *jail);

/* Brings each task's result.cpu_us up to date, and returns all that the sandbox has ever used. */
uint64_t cpu_read(struct jail *jail);

/* Ends the tasks that are over their CPU time, and holds back a sandbox that is over its quota.
 * Returns when to call it again. */
uint64_t cpu_tick(struct jail *jail, uint64_t now_us);

/* Settles a task's result.cpu_us, and charges it to the quotas. */
void cpu_close_account(struct jail *jail, struct task *task);

/* cpu.h - CPU time, and the weight and the quota where no cgroup holds them. */
#pragma once

#include "jail/jail.h"

/* The weight that is in force, and the nice value that gives it. */
uint64_t cpu_shares(const struct jail *jail);
int cpu_nice(const struct jail *jail);

/* The CPU time at which a task is to be ended, or NEVER. */
static inline uint64_t cpu_time_limit_us(const struct task *task)
{
	uint64_t limit_ms = task->result.limits.value[LIMIT_CPU_TIME];

	return task->state == TASK_RUNNING && limit_in_force(limit_ms) ? limit_ms * 1000 : NEVER;
}

/* Brings each task's result.cpu_us up to date where a cgroup counts it, and returns all that the
 * sandbox has ever used. */
uint64_t cpu_read(struct jail *jail);

/* Takes a reading when a limit calls for one, or orders it. Returns when to call it again. */
uint64_t cpu_tick(struct jail *jail, uint64_t now_us);

/* Follows a reading: decides whether the quota pauses the sandbox, and when to read next. */
void cpu_act(struct jail *jail, uint64_t now_us);

/* Settles a task's result.cpu_us, and charges it to the quotas. */
void cpu_close_account(struct jail *jail, struct task *task);

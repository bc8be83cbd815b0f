/* processes.h - the table of the sandbox's processes, and the counters that are cheap to poll.
 *
 * Nothing here takes a lock on a process's memory. Init is not in the table. */
#pragma once

#include "jail/watchdog/watchdog.h"

#define FOR_EACH_PROCESS(process, watchdog)                                                        \
	BUFFER_FOR_EACH (struct process, process, &(watchdog)->processes.table)

/* Brings the table up to date. Unless `thorough`, it trusts that a process whose CPU clock stands
 * still has not changed; that clock can lag by one tick of the kernel. */
int processes_poll(struct watchdog *watchdog, bool thorough, struct error *err);

/* Adds or updates one process. Returns PROC_GONE if there is none, or if `pid` is a thread's. */
int processes_read_one(struct watchdog *watchdog, pid_t pid, struct error *err);

struct process *processes_find(const struct watchdog *watchdog, pid_t pid);

/* Takes a process that has gone out of the table. */
void processes_forget(struct watchdog *watchdog, struct process *process);

/* The last pid that the kernel has given out in the sandbox, or -1. */
pid_t processes_last_pid(struct watchdog *watchdog, struct error *err);

/* Brings usage.cpu_us up to date with the table. */
void processes_sum_cpu(const struct watchdog *watchdog, struct watched_task *task);

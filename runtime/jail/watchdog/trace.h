/* trace.h - pausing the sandbox's processes, and seeing each one exit, by ptrace(2).
 *
 * Unlike SIGSTOP, a ptrace stop is invisible to a parent, and no SIGCONT can end it. A process
 * that the program itself has stopped stays stopped afterwards. */
#pragma once

#include "jail/watchdog/watchdog.h"

struct tracee {
	pid_t tid;
	bool interrupted, stopped;
	int status;                /* as wait(2) gave it, while it is stopped */
	uint64_t deferred_signals; /* see restart.h */
};

/* On return no thread runs the program's code, though some may be finishing a system call. The
 * sandbox stays paused until each reason has been taken back. */
int trace_pause(struct watchdog *watchdog, enum pause_reason reason, struct error *err);
void trace_resume(struct watchdog *watchdog, enum pause_reason reason);

/* From now on no process can exit before init has read its CPU time. */
void trace_follow_exits(struct watchdog *watchdog);

/* The same, and at once for this thread's process, whose calls restart.h then guards. */
void trace_follow_signals(struct watchdog *watchdog, pid_t tid);

/* From now on init sees each system call of this thread, and of all that it starts. Sets errno. */
int trace_follow_calls(struct watchdog *watchdog, pid_t tid);

/* Follows processes_poll: extends a pause, or the following of exits, to new processes. */
int trace_cover(struct watchdog *watchdog, struct error *err);

/* Returns 1 once no thread of the paused sandbox is running, not even in the kernel. */
int trace_is_still(struct watchdog *watchdog, struct error *err);

/* What wait(2) has said of a thread. */
void trace_hear_stop(struct watchdog *watchdog, pid_t tid, int status);
void trace_hear_exit(struct watchdog *watchdog, pid_t tid);

struct tracee *trace_find(const struct watchdog *watchdog, pid_t tid);

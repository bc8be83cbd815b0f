/* restart.h - keeping a signal from failing a call that waits for init's answer.
 *
 * Until init has taken a call up, a handler without SA_RESTART makes it return EINTR, which the
 * caller of getuid takes for a uid. In a traced thread init blocks such a signal until the call,
 * which the kernel then restarts, has returned. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

/* The signal of a stop on entering or leaving a system call. */
enum { CALL_STOP = SIGTRAP | 0x80 };

/* For each stop of a traced thread, with its status from wait(2). `deferred` starts as 0 and is the
 * set of signals that init has blocked: while it has any, resume the thread with PTRACE_SYSCALL. */
void restart_hear_stop(pid_t tid, int status, uint64_t *deferred);

/* child.h - the process that becomes a command's program.
 *
 * It confines itself, sends the jail its seccomp listener and its cgroup namespace, and waits for a
 * command. Its link then closes on exec, or carries an error. */
#pragma once

#include "jail/jail.h"

/* Where the program has the task's start barrier, if there is one. */
enum { CHILD_BARRIER_FD = 4 };

/* Starts it as a child of init, and sets the task's pid and pidfd. `fds` are its three streams and
 * its end of the link. */
int child_start(const struct jail *jail, struct task *task, const int fds[4], struct error *err);

/* verdict.h - a task's status, and the notices that go with it. */
#pragma once

#include "jail/jail.h"

/* Its main process has ended with this wait(2) status. */
void verdict_by_exit(struct task *task, int status);

/* The jail is about to end it. For a task whose result has gone out already, the next result of
 * the sandbox gets a notice instead. */
void verdict_by_limit(struct jail *jail, struct task *task, enum status status);

/* Adds what is known only at the end: the peak, a limit that was passed unseen, and notices. */
void verdict_complete(struct jail *jail, struct task *task);

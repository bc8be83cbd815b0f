/* calls.h - answering the system calls that the filter sends to init.
 *
 * Those are the calls that the profile refuses, which are reported, and the few that the watchdog
 * must hear of. Should init die instead, the kernel fails them with ENOSYS. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* Answers one call that waits on the task's listener. */
int calls_answer(struct watchdog *watchdog, const struct watched_task *task, struct error *err);

/* victim.h - ending one process, so that the rest of its command can go on within the limit. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* Kills the process that has the most memory. watchdog->victim_fd is readable once that memory is
 * free. A task's main process is only reported, since the jail ends the task with it. */
int victim_end(struct watchdog *watchdog, uint64_t limit_bytes, struct error *err);

/* Sends EVENT_VICTIM. */
int victim_report(struct watchdog *watchdog, struct error *err);

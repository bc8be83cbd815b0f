/* reap.h - collecting the processes that have exited or stopped, and killing a task's. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* Tells the jail of each child of init that has exited. */
int reap_all(struct watchdog *watchdog, struct error *err);

int reap_kill(struct watchdog *watchdog, const struct kill_order *order, struct error *err);

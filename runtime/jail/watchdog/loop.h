/* loop.h - init's loop: the jail's orders, exits, system calls and polls. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* Sends EVENT_READY, and returns only on a failure or when the jail has gone. */
int watchdog_run(struct watchdog *watchdog, struct error *err);

/* monitor.h - the life of a monitor. engine/monitor_client.h has its protocol. */
#pragma once

#include "settings/settings.h"

/* Is the session's daemon, until it is no longer needed. Fails only before it has begun. */
int monitor_run(const struct settings *settings, const char *name, struct error *err);

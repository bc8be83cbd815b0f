/* budget.h - ending an installation that its caller has left, or that is over its budget.
 *
 * Part of the work runs on the host, where the limits of the installer's sandbox do not reach. */
#pragma once

#include "settings/settings.h"

/* Watches PACKAGE_CHANNEL_FD and the clock from a thread, which ends the process. */
int install_budget_start(const struct settings *settings, struct error *err);

/* Names the directory to remove at such an end. Its "downloads" counts against the disk budget. */
void install_budget_set_dir(const char *dir);

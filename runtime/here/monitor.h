/* monitor.h - the one sandbox that all shells of a project share.
 *
 * An upper layer can be mounted only once. So the first `tuckbox here` opens the sandbox and gives
 * it to the project's monitor, from which the others get a channel each. When the last has gone,
 * the monitor ends the sandbox and settles the changes. */
#pragma once

#include "here/project.h"
#include "sandbox/instance.h"

/* Opens the plan's sandbox, or joins the one that is open, if that was planned with the same
 * `shape`. It stays for as long as `link` is connected. */
int project_monitor_enter(const struct settings *settings, const struct project *project,
                          const struct plan *plan, const struct buffer *shape,
                          struct daemon_link *link, struct instance *out, struct error *err);

/* The monitor itself, for the project of its working directory. Returns the exit code. */
int project_monitor_run(void);

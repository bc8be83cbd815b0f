/* session.h - running in a workspace that lasts across calls. Safe in threads. */
#pragma once

#include "engine/run.h"

/* Takes over a run whose request names a session, once its plan is complete: waits for the
 * session's turn, gets a sandbox with the saved files and with its network started, calls
 * run_in_instance, and returns when the workspace is saved. */
int session_run(const struct run *run, const struct plan *plan, struct result *out,
                struct error *err);

/* Like session_run, but runs no command: it calls run->hooks and saves what they wrote. A live
 * sandbox serves as it is, whatever the plan says, so its processes are not disturbed. */
int session_visit(const struct run *run, const struct plan *plan, struct error *err);

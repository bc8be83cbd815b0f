/* session.h - running in a workspace that lasts across calls. Safe in threads. */
#pragma once

#include "engine/run.h"

/* Takes over a run whose request names a session, once its plan is complete: waits for the
 * session's turn, gets a sandbox with the saved files and with its network started, calls
 * run_in_instance, and returns when the workspace is saved. */
int session_run(const struct run *run, const struct plan *plan, struct result *out,
                struct error *err);

/* A turn in which no command runs, for engine/session_files.h. A live sandbox serves as it is,
 * whatever the plan says, so its processes are not disturbed. Returns NULL if it fails. */
struct session_visit *session_visit_begin(const struct run *run, const struct plan *plan,
                                          bool must_exist, struct error *err);
int session_visit_root(const struct session_visit *visit);

/* Frees `visit`. Returns `status` once the workspace is saved. */
int session_visit_end(struct session_visit *visit, int status, struct error *err);

/* process_requests.h - a monitor's answers to MONITOR_PROCESS, which waits for no turn. */
#pragma once

#include "sandbox/clients.h"
#include "session/process_table.h"

/* Answers those that can be answered now; the rest stay among the clients, to be tried after the
 * next event. `save_failure` is that of the last save, or NULL. Returns whether there was any. */
bool process_requests_serve(struct process_table *table, struct clients *clients,
                            const struct error *save_failure);

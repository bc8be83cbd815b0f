/* progress.h - reports on a command that is still running, for JAIL_PROGRESS. */
#pragma once

#include "jail/jail.h"

void progress_request(struct caller *caller, const struct progress_order *order);

/* Sends the reports that are due. Call it after task_settle_all. */
void progress_report_all(struct jail *jail);

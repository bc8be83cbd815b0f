/* learn.h - --learn FILE: a profile with only the system calls and hosts that a run has used.
 *
 * Its rules are those of the profile in force, less the calls that were never made. So it allows
 * nothing that the run was not allowed. */
#pragma once

#include "sandbox/instance.h"

/* For before the run, so that a mistake in the name does not cost it. */
int learn_check_file(const char *path, struct error *err);

int learn_write(const struct settings *settings, const struct request *request,
                const struct plan *plan, const struct instance *instance,
                const struct result *result, struct error *err);

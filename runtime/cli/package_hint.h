/* package_hint.h - pointing a run that lacked a module or a command to --pkg. */
#pragma once

#include "contract/result.h"
#include "sandbox/request.h"

/* Prints one line if the run failed, and the end of its stderr says that one was missing. */
void package_hint_report(const struct request *request, const struct result *result);

/* code.h - filling a sandbox's SPEC_CODE_DIR.
 *
 * The code lies there so that the working directory can start empty. Languages look for modules,
 * and programs for their data, beside the script, so each entry of the working directory gets a
 * link there. */
#pragma once

#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

/* `command` starts as the plan's. It changes if the code must give up its name to a link. */
int code_place(struct arena *arena, const struct request *request, const struct plan *plan,
               const struct sandbox *sandbox, struct command *command, struct error *err);

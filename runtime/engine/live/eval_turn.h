/* eval_turn.h - one turn of an interpreter: code in, output and replies out, within its limits. */
#pragma once

#include "engine/live/eval.h"
#include "engine/live/process_handover.h"

/* Returns 1 if the interpreter has ended, with a notice that says why, and 0 if it waits for the
 * next turn. After a failure its state is unknown. */
int eval_turn_run(const struct held_process *interpreter, const struct run *run,
                  const struct limits *limits, struct evaluation *out, struct error *err);

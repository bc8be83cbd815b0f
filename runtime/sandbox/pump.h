/* pump.h - carrying a command's streams until it has ended. */
#pragma once

#include "sandbox/sandbox.h"
#include "sandbox/streams.h"

/* A sink whose context is struct buffer[2]. */
int pump_collect(void *context, int stream, const char *data, size_t size);

enum { PUMP_DETACHED = 1 };

/* Returns PUMP_DETACHED, and no result, if the caller has left by streams->detach_keys.
 * Enforces the output limit. The output pipes stay open, since processes that were left running
 * may still write to them. */
int pump_run(const struct sandbox *sandbox, struct process *process, const struct streams *streams,
             struct result *out, struct error *err);

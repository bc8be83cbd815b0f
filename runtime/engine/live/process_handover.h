/* process_handover.h - starting a process in a session's turn, and giving it to the monitor. */
#pragma once

#include "engine/live/process_protocol.h"
#include "engine/run.h"

#define AUTO_HELD __attribute__((cleanup(held_process_close)))
#define HELD_NONE                                                                                  \
	((struct held_process){ .sandbox = SANDBOX_NONE, .streams = PROCESS_NONE, .replies = -1 })

/* A caller's descriptors of such a process. Unless the monitor has copies, closing them ends it. */
struct held_process {
	struct sandbox sandbox; /* only its channel */
	struct process streams;
	int replies;
};

/* Whether a process that starts there may have more than a remote caller could ask for. */
bool process_is_owner_only(const struct execution_site *site);

int held_process_start(const struct instance *instance, const struct command *command,
                       struct held_process *out, struct error *err);

/* Sets handover->info.id and started_us. */
int held_process_hand_over(struct daemon_link *monitor, const struct held_process *process,
                           const struct command *command, struct handover *handover,
                           struct error *err);
void held_process_close(struct held_process *process);

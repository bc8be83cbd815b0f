/* pump_output.h - the half of the pump that carries one output stream from a command.
 *
 * It never waits for a pipe or a socket, so a slow reader holds up neither signals nor the other
 * streams. */
#pragma once

#include <poll.h>

#include "sandbox/pump.h"

/* Shared by stdout and stderr. */
struct allowance {
	uint64_t left_bytes;
	bool exceeded;
};

struct flow {
	const struct streams *streams;
	struct allowance *allowance;
	int stream;
	int from_fd; /* -1 once it has ended */
	enum { TO_UNSEEN, TO_PIPE, TO_SOCKET, TO_FILE } to;
	bool refused; /* its reader has gone, or the sink has cancelled */
	bool splicing, stalled;
	uint64_t moved_bytes, last_byte; /* it ends when they meet */
	char *chunk;
	size_t pending_at, pending_size;
};

void flow_begin(struct flow *flow, const struct process *process, const struct streams *streams,
                int stream, struct allowance *allowance);

/* Fills two entries for poll, which flow_step then takes back. */
void flow_awaited(const struct flow *flow, struct pollfd awaited[2]);
int flow_step(struct flow *flow, const struct pollfd awaited[2], struct error *err);

/* The command has ended: carry what it wrote, but not what other processes go on writing. */
void flow_drain(struct flow *flow, bool pty);
bool flow_is_done(const struct flow *flow);
void flow_end(struct flow *flow);

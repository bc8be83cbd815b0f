/* pump_output.h - the half of the pump that carries one output stream from a command.
 *
 * It never waits for a pipe or a socket, so a slow reader holds up neither signals nor the other
 * streams. */
#pragma once

#include <poll.h>

#include "sandbox/pump.h"

/* Shared by stdout and stderr. */
struct output_limit {
	uint64_t left_bytes;
	bool exceeded;
};

struct pump_output {
	const struct streams *streams;
	struct output_limit *limit;
	int stream;
	int from_fd; /* -1 once it has ended */
	enum { TO_UNKNOWN, TO_PIPE, TO_SOCKET, TO_FILE } to;
	bool reader_gone; /* its reader has gone, or the sink has cancelled */
	bool splicing, stalled;
	uint64_t moved_bytes, end_bytes; /* the stream ends when end_bytes have been moved */
	char *chunk;
	size_t pending_at, pending_size;
};

void pump_output_begin(struct pump_output *output, const struct process *process,
                       const struct streams *streams, int stream, struct output_limit *limit);

/* Fills two entries for poll, which pump_output_step then takes back. */
void pump_output_poll(const struct pump_output *output, struct pollfd polled[2]);
int pump_output_step(struct pump_output *output, const struct pollfd polled[2], struct error *err);

/* The command has ended: carry what it wrote, but not what other processes go on writing. */
void pump_output_drain(struct pump_output *output, bool pty);
bool pump_output_is_done(const struct pump_output *output);
void pump_output_end(struct pump_output *output);

/* The end of what this process has copied to its descriptor for stream 0 or 1. */
const char *pump_output_tail(int stream);

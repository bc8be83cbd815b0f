/* pump.h - carrying a command's streams until it has ended. */
#pragma once

#include "sandbox/sandbox.h"

#define STREAMS_NONE                                                                               \
	((struct streams){                                                                         \
		.input_fd = -1, .output_fds = { -1, -1 }, .signal_fd = -1, .cancel_fd = -1 })

/* The caller's descriptors never enter the sandbox. Callers ignore SIGPIPE. */
struct streams {
	/* Stdin is these bytes, then what input_fd gives, then end of file. */
	const char *input;
	size_t input_size;
	int input_fd;

	/* Stream 0 is stdout and 1 is stderr. Each goes to its descriptor if it has one, and else
	 * to `sink`, which returns -1 to cancel the command. */
	int output_fds[2];
	int (*sink)(void *context, int stream, const char *data, size_t size);
	void *context;

	/* A signalfd of signals for the command. SIGWINCH copies input_fd's size to the pty. */
	int signal_fd;
	/* The command is cancelled when this reports cancel_events, a hang-up or an error. */
	int cancel_fd;
	short cancel_events;
};

/* A sink whose context is struct buffer[2]. */
int pump_collect(void *context, int stream, const char *data, size_t size);

/* Enforces the output limit. The output pipes stay open, since processes that were left running
 * may still write to them. */
int pump_run(const struct sandbox *sandbox, struct process *process, const struct streams *streams,
             struct result *out, struct error *err);

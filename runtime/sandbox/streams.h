/* streams.h - where a command's input comes from, and where its output goes. */
#pragma once

#include <stddef.h>

#define STREAMS_NONE                                                                               \
	((struct streams){                                                                         \
		.input_fd = -1, .output_fds = { -1, -1 }, .signal_fd = -1, .cancel_fd = -1 })

/* The caller's descriptors never enter the sandbox. Callers ignore SIGPIPE. */
struct streams {
	/* Stdin is these bytes, then what input_fd gives, then end of file. */
	const char *input;
	size_t input_size;
	int input_fd;
	/* For a terminal, or NULL. These keys in what input_fd gives leave the command running, and
	 * so does whatever would cancel it. */
	struct detach_keys *detach_keys;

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

/* Writes all of `data` to stream 0 or 1. A terminal gets it through escape_filter.h; anything else
 * gets it byte for byte. Sets errno. */
int streams_write(const struct streams *streams, int stream, const char *data, size_t size);

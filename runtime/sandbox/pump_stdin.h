/* pump_stdin.h - the half of the pump that carries stdin to a command.
 *
 * A program that does not read its stdin must leave it for the next reader, as in
 * `while read f; do tuckbox run ...; done`. So the first bytes of a file or a pipe are peeked at:
 * copied to the command, and consumed at the source only once the program has read them. */
#pragma once

#include <poll.h>

#include "sandbox/pump.h"

struct pump_stdin {
	struct process *process;
	struct detach_keys *detach_keys; /* or NULL */
	int source_fd;                   /* -1 once it has ended */
	enum { SOURCE_UNKNOWN, SOURCE_FILE, SOURCE_PIPE, SOURCE_TERMINAL, SOURCE_OTHER } source;
	const char *pending; /* read already, and not yet written */
	size_t pending_size;
	char *chunk;
	bool ended, mid_line, wrote_any;
	size_t peeked_size;
	int unread_fd; /* a read end of the command's stdin, to see how much is unread */
	uint64_t peeked_at_us;
	uint64_t wake_at_us; /* when to call pump_stdin_step although nothing is ready; or
	                        UINT64_MAX */
};

void pump_stdin_begin(struct pump_stdin *input, struct process *process,
                      const struct streams *streams);
struct pollfd pump_stdin_poll(const struct pump_stdin *input);

/* `events` are those that poll gave for pump_stdin_poll, and may be none. */
void pump_stdin_step(struct pump_stdin *input, short events);
void pump_stdin_end(struct pump_stdin *input);

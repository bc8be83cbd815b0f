/* pump_stdin.h - the half of the pump that carries stdin to a command.
 *
 * A program that does not read its stdin must leave it for the next reader, as in
 * `while read f; do tuckbox run ...; done`. So the first bytes of a file or a pipe are only lent:
 * they leave the caller's descriptor once the program has read them. */
#pragma once

#include <poll.h>

#include "sandbox/pump.h"

struct feed {
	struct process *process;
	int source_fd; /* -1 once it has ended */
	enum { SOURCE_UNSEEN, SOURCE_FILE, SOURCE_PIPE, SOURCE_TERMINAL, SOURCE_OTHER } source;
	const char *pending; /* read already, and not yet written */
	size_t pending_size;
	char *chunk;
	bool ended, mid_line, fed;
	size_t lent_size;
	int witness_fd; /* a read end of the command's stdin, to see how much of the loan is left */
	uint64_t lent_at_us;
	uint64_t wake_at_us; /* when to call feed_step although nothing is ready; or UINT64_MAX */
};

void feed_begin(struct feed *feed, struct process *process, const struct streams *streams);
struct pollfd feed_awaited(const struct feed *feed);

/* `events` are those that poll gave for feed_awaited, and may be none. */
void feed_step(struct feed *feed, short events);
void feed_end(struct feed *feed);

/* process_table.h - the detached processes and the interpreters that a monitor holds. */
#pragma once

#include <poll.h>

#include "base/channel.h"
#include "sandbox/sandbox.h"
#include "session/process_log.h"

enum { PROCESS_TABLE_MAX_SLOTS = 4 * PROCESS_MAX_COUNT };

struct kept_process {
	struct handover about;
	struct buffer command; /* in its wire form */
	int fds[PROCESS_FD_COUNT];
	struct process_log log;
	uint64_t resume_us; /* its output is not read before this */
	bool lent;          /* the caller whose turn it is reads its descriptors */
	bool awaits_input;  /* a request waits for room in its stdin */
	bool within_line;   /* its input so far ends in no newline */
	bool unsaved;       /* it has ended since the workspace was saved */
	bool untold;        /* an interpreter that has ended between turns */
};

/* Starts zeroed, but for last_id. */
struct process_table {
	struct kept_process *items[PROCESS_MAX_COUNT]; /* the oldest first */
	size_t count;
	uint32_t last_id;
	struct notices notices; /* for the session's next result */
};

struct kept_process *process_table_find(const struct process_table *table, uint32_t id);

/* Serves MONITOR_ADOPT, MONITOR_BORROW or MONITOR_RETURN. Returns false for any other message. */
bool process_table_serve_turn(struct process_table *table, int caller_fd, struct message *message);

bool process_table_has_loan(const struct process_table *table);

/* Kills the interpreter that is lent, if any: the turn is to end now. */
void process_table_cancel_loan(const struct process_table *table);

/* The same once its borrower has gone, and takes it back. */
void process_table_end_turn(struct process_table *table);

/* Fills slots for poll, and returns how many. May bring `until_us` forward. */
size_t process_table_watch(const struct process_table *table, struct pollfd *slots,
                           uint64_t *until_us);

/* Reads output and verdicts. Call it before anything else changes the table. */
void process_table_read(struct process_table *table, const struct pollfd *slots,
                        const struct sandbox *sandbox);

bool process_table_has_unsaved(const struct process_table *table);
void process_table_mark_saved(struct process_table *table);

/* Whether a command that the owner detached is running. */
bool process_table_is_working(const struct process_table *table);

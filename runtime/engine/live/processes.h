/* processes.h - commands that run on in a live session after their call has returned.
 *
 * Only processes_start takes the session's turn; the rest are answered while another call runs.
 * Safe in threads. */
#pragma once

#include "engine/live/process_protocol.h"
#include "engine/run.h"

/* Like run_request, but returns once the program has started. It opens the session if that is not
 * open. The program has no timeout and no output limit but those that the request names, and its
 * stdin stays open. `out->result` holds the call's notices, and is the verdict only if the program
 * has ended already. */
int processes_start(const struct run *run, struct process_info *out, struct error *err);

/* Whom the other calls are about, and for whom. */
struct process_target {
	const struct settings *settings;
	const char *session;
	uint32_t id;  /* not for processes_list */
	bool foreign; /* refused the log and stdin of a process that has more than it could ask for
	               */
	/* Output goes here. A wait is cancelled by cancel_fd, and then fails with ERROR_BUSY. */
	struct streams streams;
};

struct process_list {
	struct process_info *items;
	size_t count;
};

/* The oldest first, interpreters included. A session that is not live has none. */
int processes_list(struct arena *arena, const struct process_target *target,
                   struct process_list *out, struct error *err);

/* Returns when it has ended and its files are saved, or with out->running after `timeout_ms`, which
 * may be 0 or LIMIT_NONE. */
int processes_wait(const struct process_target *target, uint64_t timeout_ms,
                   struct process_info *out, struct error *err);

struct log_cursor {
	uint64_t offset;        /* in all that it has written; moves to the end of what is read */
	uint64_t dropped_bytes; /* grows by what the log no longer had */
};

/* Writes the log from the cursor to target->streams. With `follow`, goes on until it has ended. */
int processes_read_log(const struct process_target *target, bool follow, struct log_cursor *cursor,
                       struct process_info *out, struct error *err);

/* To its process group. It may have ended already. */
int processes_signal(const struct process_target *target, int signal, struct process_info *out,
                     struct error *err);

struct process_input {
	const char *data;
	size_t size;
	bool end;               /* then close its stdin; a terminal gets Ctrl-D */
	uint32_t rows, columns; /* unless 0, the new size of its terminal */
};

/* Waits for as long as the process does not read. */
int processes_send(const struct process_target *target, const struct process_input *input,
                   struct process_info *out, struct error *err);

/* From a user's text. A signal is a number or a name, with or without SIG, in any letter case. */
int processes_parse_id(const char *text, uint32_t *out, struct error *err);
int processes_parse_signal(const char *text, int *out, struct error *err);

/* Adds the fields of openapi.json's Process to an open JSON object. */
void processes_emit(struct json_stream *json, const struct process_info *info,
                    enum notice_terms terms);

/* The same with those of ProcessLog. `output` is stdout and stderr, or NULL to leave them out. */
void processes_emit_log(struct json_stream *json, const struct process_info *info,
                        const struct log_cursor *cursor, const struct buffer output[2],
                        enum notice_terms terms);

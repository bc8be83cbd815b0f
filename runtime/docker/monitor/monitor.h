/* monitor.h - the state of a holder. Private to the holder_*.c files. */
#pragma once

#include "base/channel.h"
#include "docker/container/logs.h"
#include "docker/container/monitor_protocol.h"
#include "sandbox/instance.h"

enum { HOLDER_MAX_CALLERS = 500 };

struct caller {
	int fd;                /* not blocking; -1 marks a free place */
	struct buffer backlog; /* messages that it has no room for yet */
	size_t backlog_sent;
	enum hold_message pending; /* the order that waits for the container to exit, or 0 */
	struct hold_order order;
	uint32_t streams;   /* those that it is attached to */
	bool in_foreground; /* the container ends when this caller does */
	bool has_started;   /* it started the container itself, as only the command line does */
	bool borrows;
	int terminal_fd;
};

struct holder {
	struct store store;
	struct container container;
	struct plan plan;
	struct instance instance; /* open while it runs, or while someone borrows it */
	struct process process;
	struct log_writer log;
	bool running, throwaway;
	uint64_t kill_at_us;
	enum hold_message left_order; /* a pending order whose caller has gone, or 0 */
	struct buffer input;          /* what the main command has not taken yet */
	bool input_ended;
	struct caller callers[HOLDER_MAX_CALLERS];
	size_t caller_count; /* some of them may be free places */
};

#define EACH_CALLER(caller, holder)                                                                \
	for (struct caller *caller = (holder)->callers;                                            \
	     caller < (holder)->callers + (holder)->caller_count; caller++)

/* holder_life.c */
int holder_open(struct holder *holder, bool throwaway, struct error *err);
void holder_close_unused(struct holder *holder);
int holder_start(struct holder *holder, struct error *err);
void holder_signal(struct holder *holder, int signal);
void holder_abandon(struct holder *holder); /* its foreground caller has gone */
void holder_finish(struct holder *holder);
int holder_remove(struct holder *holder, struct error *err);
void holder_answer_waiters(struct holder *holder);

/* holder_orders.c */
void holder_obey(struct holder *holder, struct caller *caller, struct message *message);

/* holder_streams.c */
void caller_post(struct caller *caller, uint32_t type, const void *body, size_t size);
void caller_post_number(struct caller *caller, enum hold_message type, int32_t number);
void caller_flush(struct caller *caller);
void holder_emit(struct holder *holder, int stream, const char *data, size_t size);
bool holder_carry_output(struct holder *holder, int stream); /* whether there was any */
void holder_carry_input(struct holder *holder);

/* call_queue.h - the tool calls that are not answered yet.
 *
 * They share a session, so they run one at a time, in order. Each gets a thread, and the main loop,
 * which alone calls these functions, stays free to hear of a cancellation. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "mcp/rpc.h"
#include "mcp/tools.h"

struct call_queue {
	struct mcp_server *server;
	TAILQ_HEAD(, queued_call) waiting;
	size_t count, bytes;
	struct queued_call *current; /* or NULL */
	int done_fd;                 /* readable once the current call has returned */
	int cancel_fd;
};

int call_queue_start(struct call_queue *queue, struct mcp_server *server, struct error *err);

/* Keeps a reference to the message's document, whose text had `size` bytes. */
int call_queue_add(struct call_queue *queue, const struct rpc_message *message, size_t size,
                   tool_function *tool, struct error *err);

/* Waits for the current call, answers it and starts the next. */
void call_queue_advance(struct call_queue *queue);

/* NULL stands for all. A cancelled call gets no answer. */
void call_queue_cancel(struct call_queue *queue, const json_t *id);

/* Tells a client that asked for it that the current call is alive. */
void call_queue_report_progress(const struct call_queue *queue);

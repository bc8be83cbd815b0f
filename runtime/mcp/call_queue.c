/* call_queue.c - the tool calls that are not answered yet. */
#include "mcp/call_queue.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/json.h"

enum { MAX_ITEMS = 1024, MAX_BYTES = 256 << 20 };

struct queued_call {
	TAILQ_ENTRY(queued_call) link;
	struct call_queue *queue;
	struct rpc_message message;
	size_t size;
	tool_function *tool;
	pthread_t thread;
	uint64_t began_us;
	bool cancelled;
	struct buffer answer;
};

int call_queue_start(struct call_queue *queue, struct mcp_server *server, struct error *err)
{
	*queue = (struct call_queue){ server, .done_fd = eventfd(0, EFD_CLOEXEC),
		                      .cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	TAILQ_INIT(&queue->waiting);
	return queue->done_fd < 0 || queue->cancel_fd < 0 ? error_errno(err, "create an eventfd")
	                                                  : 0;
}

static void *work(void *context)
{
	struct queued_call *item = context;
	const json_t *params = item->message.params;
	const struct tool_use use = { .server = item->queue->server,
		                      .arguments = json_object_get(params, "arguments"),
		                      .cancel_fd = item->queue->cancel_fd };

	rpc_begin_result(&item->answer, &item->message);
	tools_call(item->tool, member_text_of(params, "name"), use, &item->answer);
	emit_close(&item->answer, '}');
	eventfd_write(item->queue->done_fd, 1);
	return NULL;
}

static void discard(struct call_queue *queue, struct queued_call *item)
{
	queue->count--;
	queue->bytes -= item->size;
	json_decref(item->message.document);
	buffer_free(&item->answer);
	free(item);
}

static void start_next(struct call_queue *queue)
{
	struct error err;

	for (struct queued_call *item; !queue->current && (item = TAILQ_FIRST(&queue->waiting));) {
		TAILQ_REMOVE(&queue->waiting, item, link);
		item->began_us = clock_now_us();
		errno = pthread_create(&item->thread, NULL, work, item);
		if (errno == 0) {
			queue->current = item;
			return;
		}
		error_errno(&err, "start a thread");
		rpc_send_error(item->message.id, RPC_BUSY, &err);
		discard(queue, item);
	}
}

int call_queue_add(struct call_queue *queue, const struct rpc_message *message, size_t size,
                   tool_function *tool, struct error *err)
{
	if (queue->count == MAX_ITEMS || queue->bytes + size > MAX_BYTES)
		return error_set(err, ERROR_BUSY,
		                 "at most %d calls, of %dM together, may wait; try again later",
		                 MAX_ITEMS, MAX_BYTES >> 20);

	struct queued_call *item = malloc(sizeof(*item));
	if (!item)
		abort();
	*item = (struct queued_call){
		.queue = queue, .message = *message, .size = size, .tool = tool
	};
	json_incref(message->document);
	TAILQ_INSERT_TAIL(&queue->waiting, item, link);
	queue->count++;
	queue->bytes += size;
	start_next(queue);
	return 0;
}

void call_queue_advance(struct call_queue *queue)
{
	struct queued_call *item = queue->current;
	eventfd_t ignored;

	pthread_join(item->thread, NULL);
	eventfd_read(queue->done_fd, &ignored);
	eventfd_read(queue->cancel_fd, &ignored);
	if (!item->cancelled)
		rpc_send(&item->answer);
	discard(queue, item);
	queue->current = NULL;
	start_next(queue);
}

void call_queue_cancel(struct call_queue *queue, const json_t *id)
{
	struct queued_call *current = queue->current;

	for (struct queued_call *item = TAILQ_FIRST(&queue->waiting), *next; item; item = next) {
		next = TAILQ_NEXT(item, link);
		if (!id || json_equal(id, item->message.id)) {
			TAILQ_REMOVE(&queue->waiting, item, link);
			discard(queue, item);
		}
	}
	if (current && (!id || json_equal(id, current->message.id))) {
		current->cancelled = true;
		eventfd_write(queue->cancel_fd, 1);
	}
}

void call_queue_report_progress(const struct call_queue *queue)
{
	AUTO_BUFFER struct buffer message = { 0 };
	const struct queued_call *item = queue->current;
	const json_t *meta = item ? json_object_get(item->message.params, "_meta") : NULL;
	const json_t *token = json_object_get(meta, "progressToken");

	if (!item || !token || item->cancelled)
		return;
	rpc_begin(&message, NULL);
	emit_text(&message, "method", "notifications/progress");
	emit_open(&message, "params", '{');
	rpc_emit_value(&message, "progressToken", token);
	emit_thousandths(&message, "progress", (clock_now_us() - item->began_us) / 1000);
	emit_close(&message, '}');
	rpc_send(&message);
}

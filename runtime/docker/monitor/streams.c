/* streams.c - what a holder sends and carries, without ever waiting for a caller. */
#include <string.h>

#include "docker/monitor/monitor.h"

struct queued {
	uint32_t type, size;
};

/* A caller that has gone is found out by reading, so only a full socket counts here. */
static bool try_send(const struct caller *caller, uint32_t type, const void *body, size_t size)
{
	struct error err;

	return channel_send(caller->fd, type, body, size, &err) == 0 || err.errnum != EAGAIN;
}

void caller_post(struct caller *caller, uint32_t type, const void *body, size_t size)
{
	if (!caller->backlog.size && try_send(caller, type, body, size))
		return;
	buffer_add(&caller->backlog, &(struct queued){ type, (uint32_t)size },
	           sizeof(struct queued));
	buffer_add(&caller->backlog, body, size);
}

void caller_post_number(struct caller *caller, enum hold_message type, int32_t number)
{
	caller_post(caller, type, &number, sizeof(number));
}

void caller_flush(struct caller *caller)
{
	for (struct queued head; caller->backlog_sent < caller->backlog.size;
	     caller->backlog_sent += sizeof(head) + head.size) {
		const char *at = caller->backlog.data + caller->backlog_sent;
		memcpy(&head, at, sizeof(head));
		if (!try_send(caller, head.type, at + sizeof(head), head.size))
			return;
	}
	caller->backlog.size = caller->backlog_sent = 0;
}

void holder_emit(struct holder *holder, int stream, const char *data, size_t size)
{
	log_write(&holder->log, stream, data, size);
	EACH_CALLER (caller, holder)
		if (caller->streams & (STREAM_OUT << stream))
			caller_post(caller, HOLD_STDOUT + stream, data, size);
}

bool holder_carry_output(struct holder *holder, int stream)
{
	char chunk[HOLD_CHUNK_BYTES];
	ssize_t got = read(holder->process.output[stream], chunk, sizeof(chunk));

	if (got > 0)
		holder_emit(holder, stream, chunk, (size_t)got);
	else if (got == 0 || errno != EAGAIN)
		close_slot(&holder->process.output[stream]);
	return got > 0;
}

void holder_carry_input(struct holder *holder)
{
	struct buffer *input = &holder->input;

	if (!holder->running)
		return;
	if (input->size) {
		ssize_t put = write(holder->process.input, input->data, input->size);
		/* What nobody can read any more is dropped. */
		if (put < 0)
			put = errno == EAGAIN && (!holder->process.pty ||
			                          holder->process.output[0] >= 0)
			              ? 0
			              : (ssize_t)input->size;
		input->size -= (size_t)put;
		memmove(input->data, input->data + put, input->size);
	}
	if (!input->size && holder->input_ended && !holder->process.pty)
		close_slot(&holder->process.input);
}

/* relay.c - what a monitor sends and carries, without ever waiting for a caller. */
#include <string.h>

#include "docker/monitor/monitor.h"

struct queued {
	uint32_t type, size;
};

/* Fails only on a full socket. The loop notices a closed one when it reads. */
static bool try_send(const struct caller *caller, uint32_t type, const void *body, size_t size)
{
	struct error err;

	return channel_send(caller->fd, type, body, size, &err) == 0 || err.errnum != EAGAIN;
}

void relay_post(struct caller *caller, uint32_t type, const void *body, size_t size)
{
	if (!caller->backlog.size && try_send(caller, type, body, size))
		return;
	buffer_add(&caller->backlog, &(struct queued){ type, (uint32_t)size },
	           sizeof(struct queued));
	buffer_add(&caller->backlog, body, size);
}

void relay_post_number(struct caller *caller, enum container_message type, int32_t number)
{
	relay_post(caller, type, &number, sizeof(number));
}

void relay_flush(struct caller *caller)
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

void relay_emit(struct monitor *monitor, int stream, const char *data, size_t size)
{
	log_write(&monitor->log, stream, data, size);
	EACH_CALLER (caller, monitor)
		if (caller->streams & (STREAM_OUT << stream))
			relay_post(caller, CONTAINER_STDOUT + stream, data, size);
}

bool relay_carry_output(struct monitor *monitor, int stream)
{
	char chunk[CONTAINER_CHUNK_BYTES];
	ssize_t got = read(monitor->process.output[stream], chunk, sizeof(chunk));

	if (got > 0)
		relay_emit(monitor, stream, chunk, (size_t)got);
	else if (got == 0 || errno != EAGAIN)
		close_slot(&monitor->process.output[stream]);
	return got > 0;
}

void relay_carry_input(struct monitor *monitor)
{
	struct buffer *input = &monitor->input;

	if (!is_running(monitor))
		return;
	if (input->size) {
		ssize_t put = write(monitor->process.input, input->data, input->size);
		/* Input is dropped once the command has closed its end. */
		if (put < 0)
			put = errno == EAGAIN && (!monitor->process.pty ||
			                          monitor->process.output[0] >= 0)
			              ? 0
			              : (ssize_t)input->size;
		input->size -= (size_t)put;
		memmove(input->data, input->data + put, input->size);
	}
	if (!input->size && monitor->input_ended && !monitor->process.pty)
		close_slot(&monitor->process.input);
}

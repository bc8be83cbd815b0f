/* loop.c - reading the client's lines until it leaves. */
#include "mcp/loop.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/signals.h"
#include "mcp/methods.h"

enum { MAX_LINE_BYTES = 48 << 20, READ_BYTES = 64 << 10, PROGRESS_MS = 2000 };

struct reader {
	struct buffer line;
	bool too_long; /* the rest of this line is dropped */
};

static void add_to_line(struct reader *reader, const char *data, size_t size)
{
	struct error err;

	if (!reader->too_long && reader->line.size + size > MAX_LINE_BYTES) {
		reader->too_long = true;
		error_set(&err, ERROR_INVALID, "a message may be at most %dM",
		          MAX_LINE_BYTES >> 20);
		rpc_send_error(NULL, RPC_INVALID_REQUEST, &err);
	}
	if (!reader->too_long)
		buffer_add(&reader->line, data, size);
}

static void end_line(struct reader *reader, struct call_queue *queue)
{
	struct buffer *line = &reader->line;

	if (!reader->too_long && line->size && strspn(line->data, " \t\r") < line->size)
		methods_dispatch(queue, line->data, line->size);
	buffer_free(line);
	reader->too_long = false;
}

/* Returns false at the end of stdin. */
static bool read_lines(struct reader *reader, struct call_queue *queue)
{
	char data[READ_BYTES];
	ssize_t got = read(STDIN_FILENO, data, sizeof(data));

	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return true;
	if (got <= 0) {
		end_line(reader, queue);
		return false;
	}
	for (const char *at = data, *end = data + got; at < end;) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		add_to_line(reader, at, (size_t)((newline ?: end) - at));
		if (newline)
			end_line(reader, queue);
		at = newline ? newline + 1 : end;
	}
	return true;
}

int mcp_loop_run(struct mcp_server *server, struct error *err)
{
	enum { INPUT, DONE, OUTPUT, SIGNALS };
	AUTO_CLOSE int signal_fd = signals_open((int[]){ SIGTERM, SIGINT, SIGHUP, 0 }, err);
	struct reader reader = { 0 };
	struct call_queue queue;

	signal(SIGPIPE, SIG_IGN);
	if (signal_fd < 0 || call_queue_start(&queue, server, err) < 0)
		return -1;
	struct pollfd awaited[] = { [INPUT] = { STDIN_FILENO, POLLIN, 0 },
		                    [DONE] = { queue.done_fd, POLLIN, 0 },
		                    [OUTPUT] = { STDOUT_FILENO, 0, 0 },
		                    [SIGNALS] = { signal_fd, POLLIN, 0 } };

	while (awaited[INPUT].fd >= 0 || queue.current) {
		if (poll(awaited, ARRAY_SIZE(awaited), queue.current ? PROGRESS_MS : -1) == 0)
			call_queue_report_progress(&queue);
		if (awaited[OUTPUT].revents || awaited[SIGNALS].revents)
			break;
		if (awaited[DONE].revents)
			call_queue_advance(&queue);
		if (awaited[INPUT].revents && !read_lines(&reader, &queue))
			awaited[INPUT].fd = -1;
	}
	call_queue_cancel(&queue, NULL);
	if (queue.current)
		call_queue_advance(&queue);
	buffer_free(&reader.line);
	return 0;
}

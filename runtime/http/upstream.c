/* upstream.c - reading one HTTP/1 response from a server in a sandbox. */
#include "http/upstream.h"

#include <ctype.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/scope.h"

static void compact(struct upstream *upstream)
{
	upstream->end -= upstream->start;
	memmove(upstream->data, upstream->data + upstream->start, upstream->end);
	upstream->start = 0;
}

/* Returns the number of bytes added, as read does. */
static ssize_t fill(struct upstream *upstream)
{
	struct pollfd waits[] = { { upstream->fd, POLLIN, 0 },
		                  { upstream->caller_fd, POLLRDHUP, 0 } };

	compact(upstream);
	if (upstream->end == sizeof(upstream->data) ||
	    TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1)) < 0 || waits[1].revents)
		return -1;

	ssize_t got = read(upstream->fd, upstream->data + upstream->end,
	                   sizeof(upstream->data) - upstream->end);
	upstream->end += got > 0 ? (size_t)got : 0;
	return got;
}

/* Waits for a whole line at `start`, and returns its length with its end; or 0. */
static size_t await_line(struct upstream *upstream)
{
	const char *end;

	while (!(end = memchr(upstream->data + upstream->start, '\n',
	                      upstream->end - upstream->start)))
		if (fill(upstream) <= 0)
			return 0;
	return (size_t)(end + 1 - upstream->data) - upstream->start;
}

static bool read_one_head(struct arena *arena, struct upstream *upstream)
{
	struct error ignored;
	int parsed;

	compact(upstream);
	upstream->head = (struct http_head){ .is_response = true };
	while ((parsed = http_head_parse(arena, upstream->data, upstream->end,
	                                 sizeof(upstream->data), &upstream->head, &ignored)) == 0)
		if (fill(upstream) <= 0)
			return false;
	upstream->start = upstream->head.size;
	upstream->status = upstream->head.status;
	return parsed > 0;
}

static bool read_framing(struct upstream *upstream)
{
	const char *coding = http_head_field(&upstream->head, "Transfer-Encoding");
	const char *length = http_head_field(&upstream->head, "Content-Length");

	upstream->chunked = coding;
	upstream->body_bytes =
		length && !coding ? strtoull(length, NULL, 10) : UPSTREAM_UNKNOWN_SIZE;
	if (coding)
		return strcasecmp(coding, "chunked") == 0;
	return !length || (*length && !length[strspn(length, "0123456789")]);
}

int upstream_read_head(struct arena *arena, struct upstream *upstream, struct error *err)
{
	enum { MAX_HEADS = 8, SWITCHING_PROTOCOLS = 101 };

	for (int i = 0; i < MAX_HEADS && read_one_head(arena, upstream); i++) {
		if (upstream->status < 200 && upstream->status != SWITCHING_PROTOCOLS)
			continue;
		if (read_framing(upstream))
			return 0;
		break;
	}
	return error_set(err, ERROR_UNSUPPORTED,
	                 "the server in the sandbox gave no valid HTTP/1 response; see its log");
}

/* Passes over the line end that follows the previous chunk. */
static int read_chunk_size(struct upstream *upstream)
{
	for (int lines = 0; lines < 2; lines++) {
		size_t length = await_line(upstream);
		const char *line = upstream->data + upstream->start;

		upstream->start += length;
		if (length && isxdigit((unsigned char)*line)) {
			upstream->chunk_left =
				strtoull(line, NULL, 16); /* stops at the line's end */
			return 0;
		}
		if (length == 0 || length > strlen("\r\n"))
			break;
	}
	return -1;
}

ssize_t upstream_read_body(struct upstream *upstream, char *out, size_t size)
{
	if (upstream->chunked) {
		if (upstream->chunk_left == 0 && read_chunk_size(upstream) < 0)
			return -1;
		if (upstream->chunk_left == 0)
			return 0;
		size = (size_t)MIN(size, upstream->chunk_left);
	}
	if (upstream->start == upstream->end) {
		ssize_t got = fill(upstream);
		if (got <= 0)
			return upstream->chunked ? -1 : got;
	}
	size = MIN(size, upstream->end - upstream->start);
	memcpy(out, upstream->data + upstream->start, size);
	upstream->start += size;
	upstream->chunk_left -= upstream->chunked ? size : 0;
	return (ssize_t)size;
}

/* http_read.c - requests from a client of the Engine API. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/http_head.h"
#include "docker/api/http.h"
#include "docker/notation.h"

enum { READ_BYTES = 1 << 16, MAX_CHUNK_LINE_BYTES = 4096 };

static int malformed(const char *what, struct error *err)
{
	return error_set(err, ERROR_INVALID, "malformed HTTP request: %s", what);
}

static int read_more(struct http_connection *connection, struct error *err)
{
	struct buffer *input = &connection->input;

	if (input->data) {
		input->size -= connection->used;
		memmove(input->data, input->data + connection->used, input->size);
		connection->used = 0;
	}
	ssize_t got = TEMP_FAILURE_RETRY(
		read(connection->fd, buffer_reserve(input, READ_BYTES), READ_BYTES));
	if (got <= 0) {
		errno = EPIPE;
		return error_errno(err, "read the request");
	}
	buffer_commit(input, (size_t)got);
	return 0;
}

/* Returns the next line without its end, and takes its size from `budget`. It lasts until the next
 * read. */
static char *read_line(struct http_connection *connection, size_t *budget, struct error *err)
{
	for (size_t seen = 0;;) {
		size_t held = MIN(connection->input.size - connection->used, *budget);
		char *line = held ? connection->input.data + connection->used : NULL;
		char *end = line ? memchr(line + seen, '\n', held - seen) : NULL;

		if (end && !memchr(line, '\0', (size_t)(end - line))) {
			connection->used += (size_t)(end - line) + 1;
			*budget -= (size_t)(end - line) + 1;
			end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
			return line;
		}
		seen = held;
		if ((end || held == *budget ? malformed("a line is too long, or is not text", err)
		                            : read_more(connection, err)) < 0)
			return NULL;
	}
}

/* In place. */
static int decode(char *text, bool is_query, struct error *err)
{
	char *out = text;

	for (; *text; text++) {
		*out++ = is_query && *text == '+' ? ' ' : *text;
		if (*text != '%')
			continue;
		if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]) ||
		    !(out[-1] = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16)))
			return malformed("a bad % escape", err);
		text += 2;
	}
	*out = '\0';
	return 0;
}

static int parse_target(struct arena *arena, char *query, struct http_request *out,
                        struct error *err)
{
	char *path = strsep(&query, "?");

	out->path = path;
	for (char *value; (value = strsep(&query, "&"));) {
		char *name = strsep(&value, "=");
		if (decode(name, true, err) < 0 || (value && decode(value, true, err) < 0))
			return -1;
		strings_add(arena, &out->query, name);
		strings_add(arena, &out->query, value ?: "");
	}
	return decode(path, false, err);
}

static int apply_field(const struct http_field *field, struct http_request *out, struct error *err)
{
	const char *name = field->name, *value = field->value;

	if (strcasecmp(name, "Content-Length") == 0 &&
	    (!integer_parse(value, &out->body_bytes) || out->body_bytes < 0))
		return malformed("Content-Length", err);
	if (strcasecmp(name, "Transfer-Encoding") == 0 &&
	    !(out->is_chunked = strcasecmp(value, "chunked") == 0))
		return malformed("Transfer-Encoding", err);
	out->is_last |= strcasecmp(name, "Connection") == 0 && strcasecmp(value, "close") == 0;
	out->expects_continue |= strcasecmp(name, "Expect") == 0;
	out->wants_upgrade |= strcasecmp(name, "Upgrade") == 0;
	return 0;
}

int http_read_head(struct arena *arena, struct http_connection *connection,
                   struct http_request *out, struct error *err)
{
	const struct buffer *input = &connection->input;
	struct http_head head = { 0 };
	int complete;

	*out = (struct http_request){ .connection = connection, .method = "" };
	if (input->size == connection->used && read_more(connection, err) < 0)
		return -1;
	while (!(complete = http_head_parse(arena, input->data + connection->used,
	                                    input->size - connection->used, HTTP_MAX_HEAD_BYTES,
	                                    &head, err)))
		if (read_more(connection, err) < 0)
			return -1;
	if (complete < 0)
		return -1;
	connection->used += head.size;
	out->method = head.method;
	out->is_last = strcmp(head.version, "HTTP/1.0") == 0;
	for (size_t i = 0; i < head.fields.count; i++)
		if (apply_field(&head.fields.items[i], out, err) < 0)
			return -1;
	out->has_unread_body = out->is_chunked || out->body_bytes;
	return parse_target(arena, arena_text(arena, head.target), out, err);
}

struct body {
	struct http_connection *connection;
	int64_t max_bytes, taken_bytes;
	int fd;
	struct buffer *out;
};

static int take_bytes(struct body *body, int64_t size, struct error *err)
{
	struct http_connection *connection = body->connection;

	if (size > body->max_bytes - body->taken_bytes)
		return error_set(err, ERROR_INVALID, "the request's body is larger than %s",
		                 size_format((double)body->max_bytes, SIZE_BINARY).text);
	for (body->taken_bytes += size; size;) {
		if (connection->used == connection->input.size && read_more(connection, err) < 0)
			return -1;

		const char *data = connection->input.data + connection->used;
		size_t part =
			(size_t)MIN((int64_t)(connection->input.size - connection->used), size);
		if (body->fd < 0)
			buffer_add(body->out, data, part);
		else if (file_write_fd(body->fd, data, part) < 0)
			return error_errno(err, "store the request's body");
		connection->used += part;
		size -= (int64_t)part;
	}
	return 0;
}

/* Returns whether more chunks follow. */
static int take_chunk(struct body *body, struct error *err)
{
	size_t budget = MAX_CHUNK_LINE_BYTES;
	char *line = read_line(body->connection, &budget, err);

	if (!line)
		return -1;
	if (!isxdigit((unsigned char)*line))
		return malformed("the size of a chunk", err);

	int64_t size = strtoll(line, NULL, 16);
	if (take_bytes(body, size, err) < 0)
		return -1;
	/* Trailers may follow the last chunk. */
	while ((line = read_line(body->connection, &budget, err)) && *line)
		if (size)
			return malformed("the end of a chunk", err);
	return line ? size > 0 : -1;
}

int http_read_body(struct http_request *request, int64_t max_bytes, int fd, struct buffer *out,
                   struct error *err)
{
	static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
	struct body body = { request->connection, max_bytes, 0, fd, out };
	int status;

	if (request->expects_continue && request->has_unread_body)
		file_write_fd(request->connection->fd, go_on, strlen(go_on));
	do
		status = request->is_chunked ? take_chunk(&body, err)
		                             : take_bytes(&body, request->body_bytes, err);
	while (status > 0);
	request->has_unread_body = status < 0;
	return status;
}

const char *http_parameter(const struct http_request *request, const char *name)
{
	for (size_t i = 0; i < request->query.count; i += 2)
		if (strcmp(request->query.items[i], name) == 0)
			return request->query.items[i + 1];
	return "";
}

bool http_switch(const struct http_request *request, const char *name)
{
	static const char *const falsehoods[] = { "", "0", "no", "false", "none" };

	for (size_t i = 0; i < ARRAY_SIZE(falsehoods); i++)
		if (strcasecmp(http_parameter(request, name), falsehoods[i]) == 0)
			return false;
	return true;
}

/* files.c - the endpoints that carry a session's files as raw bytes. */
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "engine/session_files.h"
#include "http/endpoints.h"

enum { BLOCK_BYTES = 256 << 10 };

struct file_exchange {
	struct call call;
	struct ticket ticket;
	bool has_place;
	const char *path;
	struct session_files files;
	struct session_upload upload;
	int fd;         /* of a download */
	uint64_t start; /* of its range */
};

static void release(struct exchange *exchange)
{
	struct file_exchange *state = exchange->state;
	struct error ignored;

	close_slot(&state->fd);
	session_upload_abandon(&state->upload);
	session_files_close(&state->files, 0, &ignored);
	if (state->has_place)
		queue_leave(&exchange->server->runs, &state->ticket);
}

static int decode_path(struct exchange *exchange, const char **out, struct error *err)
{
	char *path = arena_text(&exchange->arena, *exchange->path ? exchange->path : ".");
	size_t size = MHD_http_unescape(path);

	if (size != strlen(path))
		return error_set(err, ERROR_INVALID, "a path cannot hold %%00");
	return transfer_path(&exchange->arena, path, out, err);
}

/* It takes a run's place until the reply is sent, since it may keep a whole workspace in memory. */
static struct file_exchange *open_files(struct exchange *exchange, enum session_absence absence,
                                        struct error *err)
{
	struct file_exchange *state = arena_alloc(&exchange->arena, sizeof(*state));
	struct request *request = &state->call.request;
	struct server *server = exchange->server;

	*state = (struct file_exchange){ .upload = UPLOAD_NONE, .fd = -1 };
	exchange->state = state;
	exchange->release = release;
	request->session = exchange->name;
	if (decode_path(exchange, &state->path, err) < 0 ||
	    exchange_admit(exchange, &state->call, err) < 0)
		return NULL;
	/* A slow download holds no turn, so other calls to the session need not wait for it. */
	state->ticket =
		(struct ticket){ .tenant_name = request->tenant ?: "local",
		                 .session = absence == SESSION_CREATE ? request->session : NULL,
		                 .caller_fd = exchange->connection->fd };
	state->has_place = queue_enter(&server->runs, &state->ticket, err) == 0;
	exchange->retry_after_s = state->ticket.retry_after_s;
	if (!state->has_place)
		return NULL;

	struct run run = admit_run(&server->settings, &state->call, "http");
	run.streams.cancel_fd = exchange->connection->fd;
	run.streams.cancel_events = POLLRDHUP;
	return session_files_open(&exchange->arena, &run, absence, &state->files, err) < 0 ? NULL
	                                                                                   : state;
}

static bool is_recursive(const struct exchange *exchange)
{
	const char *value =
		MHD_lookup_connection_value(exchange->mhd, MHD_GET_ARGUMENT_KIND, "recursive");

	return value && (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0);
}

static int fail_upload(struct exchange *exchange, const struct error *err)
{
	if (err->errnum == ENOSPC)
		exchange->status = MHD_HTTP_CONTENT_TOO_LARGE;
	return -1;
}

int endpoint_file_put_begin(struct exchange *exchange, struct error *err)
{
	const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0";

	if (exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_RANGE))
		return error_set(err, ERROR_INVALID,
		                 "a file is replaced whole; send no Content-Range");

	struct file_exchange *state = open_files(exchange, SESSION_CREATE, err);
	if (!state)
		return -1;
	if (session_upload_begin(&state->files, state->path, strtoull(length, NULL, 10),
	                         &state->upload, err) < 0)
		return fail_upload(exchange, err);
	return 0;
}

int endpoint_file_put_body(struct exchange *exchange, const char *data, size_t size,
                           struct error *err)
{
	struct file_exchange *state = exchange->state;

	return session_upload_write(&state->upload, data, size, err) < 0
	               ? fail_upload(exchange, err)
	               : 0;
}

int endpoint_file_put(struct exchange *exchange, struct error *err)
{
	struct file_exchange *state = exchange->state;
	struct buffer *reply = &exchange->reply.text;

	if (session_files_close(&state->files, session_upload_commit(&state->upload, false, err),
	                        err) < 0)
		return -1;
	emit_open(reply, NULL, '{');
	emit_text(reply, "path", state->path);
	emit_integer(reply, "size", (int64_t)state->upload.size);
	emit_close(reply, '}');
	return 0;
}

int endpoint_file_delete(struct exchange *exchange, struct error *err)
{
	struct file_exchange *state = open_files(exchange, SESSION_MUST_EXIST, err);

	if (!state)
		return -1;
	buffer_add_text(&exchange->reply.text, "{}");

	int status = session_files_remove(&state->files, state->path, is_recursive(exchange), err);
	return session_files_close(&state->files, status, err);
}

/* Takes one range: FIRST-, FIRST-LAST or -COUNT. RFC 9110 lets a server ignore any other. */
static bool parse_range(const char *header, uint64_t size, uint64_t *start, uint64_t *end)
{
	static const char unit[] = "bytes=", digits[] = "0123456789";

	if (!header || strncasecmp(header, unit, strlen(unit)) != 0)
		return false;

	const char *first = header + strlen(unit), *dash = first + strspn(first, digits);
	if (*dash != '-' || dash[1 + strspn(dash + 1, digits)] || (dash == first && !dash[1]))
		return false;

	uint64_t last = dash[1] ? strtoull(dash + 1, NULL, 10) : UINT64_MAX;
	*start = dash == first ? size - MIN(last, size) : strtoull(first, NULL, 10);
	*end = dash == first || last >= size ? size : last + 1;
	return true;
}

static ssize_t read_block(void *context, uint64_t position, char *out, size_t size)
{
	struct exchange *exchange = context;
	const struct file_exchange *state = exchange->state;
	ssize_t got = pread(state->fd, out, size, (off_t)(state->start + position));

	exchange_enter(exchange, PHASE_WRITING); /* each block has a deadline of its own */
	return got > 0 ? got : MHD_CONTENT_READER_END_WITH_ERROR;
}

static int send_file(struct exchange *exchange, uint64_t size, struct error *err)
{
	struct file_exchange *state = exchange->state;
	uint64_t end = size;
	/* The replies carry no validator, so none can match. */
	bool partial = !exchange_header(exchange, MHD_HTTP_HEADER_IF_RANGE) &&
	               parse_range(exchange_header(exchange, MHD_HTTP_HEADER_RANGE), size,
	                           &state->start, &end);

	if (partial && state->start >= end) {
		exchange->status = MHD_HTTP_RANGE_NOT_SATISFIABLE;
		exchange->content_range = arena_format(&exchange->arena, "bytes */%" PRIu64, size);
		return error_set(err, ERROR_INVALID,
		                 "the range holds none of the file's %" PRIu64 " bytes", size);
	}
	if (partial) {
		exchange->status = MHD_HTTP_PARTIAL_CONTENT;
		exchange->content_range =
			arena_format(&exchange->arena, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
		                     state->start, end - 1, size);
	}
	exchange->content_type = "application/octet-stream";
	exchange->response = MHD_create_response_from_callback(end - state->start, BLOCK_BYTES,
	                                                       read_block, exchange, NULL);
	if (exchange->response)
		MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
	return 0;
}

static int list_directory(struct exchange *exchange, struct error *err)
{
	const struct file_exchange *state = exchange->state;
	struct session_listing listing;

	if (session_files_list(&state->files, state->path, is_recursive(exchange) ? UINT32_MAX : 1,
	                       &listing, err) < 0)
		return -1;
	session_listing_emit(&exchange->reply.text, &listing);
	return 0;
}

int endpoint_file_get(struct exchange *exchange, struct error *err)
{
	struct file_exchange *state = open_files(exchange, SESSION_MUST_EXIST, err);
	struct stat file = { 0 };

	if (!state)
		return -1;
	state->fd = session_files_read(&state->files, state->path, &file, err);
	if (state->fd < 0 && err->errnum == EISDIR)
		return session_files_close(&state->files, list_directory(exchange, err), err);
	if (session_files_close(&state->files, state->fd, err) < 0)
		return -1;
	return send_file(exchange, (uint64_t)file.st_size, err);
}

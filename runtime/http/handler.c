/* handler.c - the steps of a request: the headers, then the body, then the endpoint. */
#include "http/handler.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "http/access.h"
#include "http/endpoints.h"
#include "http/job.h"
#include "http/reply.h"

static int check_size(struct exchange *exchange, uint64_t size, struct error *err)
{
	uint64_t max_bytes = exchange->server->settings.serve.max_body_bytes;

	if (size <= max_bytes)
		return 0;
	exchange->status = MHD_HTTP_CONTENT_TOO_LARGE;
	return error_set(
		err, ERROR_INVALID,
		"the body is larger than the limit of %s; send less, or raise [serve] max_body",
		units_format(UNIT_BYTES, max_bytes).text);
}

static int check_capacity(struct exchange *exchange, struct error *err)
{
	if (exchange->connection->over_limit)
		return error_set(err, ERROR_BUSY,
		                 "every connection is busy, at [serve] max_connections = %" PRIu64
		                 "; nothing was run, so try again",
		                 exchange->server->connections.max_count);
	if (!exchange->server->draining || exchange->endpoint->is_public)
		return 0;
	exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
	return error_set(err, ERROR_BUSY,
	                 "the server is stopping; nothing was run, so try another");
}

/* Nobody gets to send a body, or to hold memory, before passing all of this. */
static int check_headers(struct exchange *exchange, const char *path, const char *method,
                         struct error *err)
{
	const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);

	if (endpoints_find(exchange, path, method, err) < 0 || access_check(exchange, err) < 0 ||
	    check_capacity(exchange, err) < 0)
		return -1;
	if (exchange->endpoint->begin) {
		exchange_enter(exchange, PHASE_WORKING);
		return exchange->endpoint->begin(exchange, err);
	}
	return check_size(exchange, length ? strtoull(length, NULL, 10) : 0, err);
}

static struct exchange *begin(struct server *server, struct MHD_Connection *mhd)
{
	struct exchange *exchange = calloc(1, sizeof(*exchange));

	if (!exchange)
		abort();
	exchange->server = server;
	exchange->mhd = mhd;
	exchange->connection =
		MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
	return exchange;
}

static int add_to_body(struct exchange *exchange, const char *data, size_t size, struct error *err)
{
	size_t total = exchange->body.size + size;

	if (check_size(exchange, total, err) < 0)
		return -1;
	if (!connections_hold_body(&exchange->server->connections, exchange->connection, total))
		return error_set(
			err, ERROR_BUSY,
			"too many large bodies are in memory; nothing was run, so try again");
	buffer_add(&exchange->body, data, size);
	return 0;
}

/* A raw body may be of any size, so its deadline starts again with each step of progress. */
static int stream_body(struct exchange *exchange, const char *data, size_t size, struct error *err)
{
	enum { STEP_BYTES = 256 << 10 };

	exchange->streamed_bytes += size;
	if (exchange->streamed_bytes >= STEP_BYTES) {
		exchange->streamed_bytes = 0;
		exchange_enter(exchange, PHASE_READING);
	}
	return exchange->endpoint->take_body(exchange, data, size, err);
}

static void release_endpoint(struct exchange *exchange)
{
	if (exchange->release)
		exchange->release(exchange);
	exchange->release = NULL;
}

/* libmicrohttpd cannot answer in the middle of a body, so after a refusal the rest is dropped. */
static void take_body(struct exchange *exchange, const char *data, size_t size)
{
	struct error err;

	if (exchange->refusal || (exchange->endpoint->take_body ? stream_body : add_to_body)(
					 exchange, data, size, &err) == 0)
		return;
	release_endpoint(exchange);
	exchange->refusal = memcpy(arena_alloc(&exchange->arena, sizeof(err)), &err, sizeof(err));
	buffer_free(&exchange->body);
	connections_release(&exchange->server->connections, exchange->connection);
}

static int call_endpoint(struct exchange *exchange, struct error *err)
{
	exchange->json = exchange->body.size
	                         ? document_parse(exchange->body.data, exchange->body.size, err)
	                         : json_object();
	buffer_free(&exchange->body);
	if (!exchange->json)
		return -1;
	if (!json_is_object(exchange->json)) {
		document_mismatch(exchange->json, "a JSON object", err);
		return error_wrap(err, "the body");
	}
	return exchange->endpoint->handle(exchange, err);
}

enum MHD_Result handler_step(void *context, struct MHD_Connection *mhd, const char *path,
                             const char *method, const char *version, const char *data,
                             size_t *size, void **slot)
{
	struct exchange *exchange = *slot;
	struct error err;

	(void)version;
	if (!exchange) {
		*slot = exchange = begin(context, mhd);
		exchange->unread = check_headers(exchange, path, method, &err) < 0;
		if (exchange->unread)
			return reply_send(exchange, &err);
		exchange_enter(exchange, PHASE_READING);
		return MHD_YES;
	}
	if (*size) {
		take_body(exchange, data, *size);
		*size = 0;
		return MHD_YES;
	}
	if (exchange->refusal)
		return reply_send(exchange, exchange->refusal);
	exchange_enter(exchange, PHASE_WORKING);

	int status = call_endpoint(exchange, &err);
	if (!exchange->response) { /* a streamed run still reads its request */
		json_decref(exchange->json);
		exchange->json = NULL;
	}
	return reply_send(exchange, status < 0 ? &err : NULL);
}

/* Closing with data unread resets the connection, and a caller that is still sending then loses the
 * reply. The connection's deadline bounds this. */
static void drain(int fd)
{
	enum { SILENCE_MS = 2000 };
	char discarded[16384];

	shutdown(fd, SHUT_WR);
	while (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, SILENCE_MS) > 0 &&
	       read(fd, discarded, sizeof(discarded)) > 0)
		continue;
}

void handler_end(void *context, struct MHD_Connection *mhd, void **slot,
                 enum MHD_RequestTerminationCode why)
{
	AUTO_FREE struct exchange *exchange = *slot;
	struct server *server = context;

	(void)mhd, (void)why;
	if (!exchange)
		return;
	release_endpoint(exchange);
	if (exchange->job)
		job_end(exchange->job);
	json_decref(exchange->json);
	buffer_free(&exchange->body);
	json_stream_free(&exchange->reply);
	buffer_free(&exchange->unsent);
	arena_free(&exchange->arena);
	connections_release(&server->connections, exchange->connection);
	exchange_enter(exchange, exchange->unread ? PHASE_NEW : PHASE_IDLE);
	if (exchange->unread)
		drain(exchange->connection->fd);
	*slot = NULL;
}

/* ports.c - the endpoints that pass HTTP and WebSockets to a port in a session's sandbox.
 *
 * The server inside is the program's own. It never sees the caller's token, and its response is
 * framed anew, so that it cannot answer a later request on the same connection. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "engine/monitor_client.h"
#include "engine/session_ports.h"
#include "http/endpoints.h"
#include "http/upstream.h"
#include "net/tunnel.h"

static atomic_uint proxy_count;

struct proxy {
	struct upstream upstream;
	struct buffer request; /* its head */
	bool chunked;          /* its body */
	bool upgrades;
	bool unheard; /* the server has stopped reading, and may have answered */
};

/* Fields that concern one connection, and the names that only a trusted server may use: nginx obeys
 * X-Accel-Redirect. One that ends in a dash is a prefix. */
static bool is_withheld(const char *name)
{
	static const char *const names[] = { "Connection", "Keep-Alive",     "Transfer-Encoding",
		                             "TE",         "Trailer",        "Upgrade",
		                             "Expect",     "Content-Length", "Host",
		                             "Proxy-",     "Authorization",  "X-Accel-" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t size = strlen(names[i]);
		if (strncasecmp(name, names[i], size + (names[i][size - 1] != '-')) == 0)
			return true;
	}
	return false;
}

static enum MHD_Result add_field(void *context, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
	(void)kind;
	if (!is_withheld(name))
		buffer_format(context, "%s: %s\r\n", name, value ?: "");
	return MHD_YES;
}

/* The escapes are intact, but libmicrohttpd has split the query and made each + a space. */
static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
	struct buffer *query = context;
	size_t at = query->size;

	(void)kind;
	buffer_format(query, "%c%s%s%s", at ? '&' : '?', name, value ? "=" : "", value ?: "");
	for (; at < query->size; at++)
		if (query->data[at] == ' ')
			query->data[at] = '+';
	return MHD_YES;
}

/* Development servers refuse any Host but their own. */
static void write_request_head(struct exchange *exchange, struct proxy *proxy, uint16_t port)
{
	const char *upgrade = exchange_header(exchange, MHD_HTTP_HEADER_UPGRADE);
	const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
	AUTO_BUFFER struct buffer query = { 0 };
	struct buffer *head = &proxy->request;

	MHD_get_connection_values(exchange->mhd, MHD_GET_ARGUMENT_KIND, add_argument, &query);
	buffer_format(head, "%s /%s%s HTTP/1.1\r\nHost: localhost:%u\r\n", exchange->method,
	              exchange->path, query.size ? query.data : "", port);
	MHD_get_connection_values(exchange->mhd, MHD_HEADER_KIND, add_field, head);
	proxy->chunked = exchange_header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING);
	if (proxy->chunked)
		buffer_add_text(head, "Transfer-Encoding: chunked\r\n");
	else if (length)
		buffer_format(head, "Content-Length: %s\r\n", length);
	/* After any other upgrade, such as h2c, later requests would bring the token along. */
	proxy->upgrades = upgrade && strcasecmp(upgrade, "websocket") == 0;
	buffer_add_text(head, proxy->upgrades ? "Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
	                                      : "Connection: close\r\n\r\n");
}

/* The socket blocks, with a timeout. */
static void send_upstream(struct proxy *proxy, const char *data, size_t size)
{
	if (!proxy->unheard)
		proxy->unheard =
			send(proxy->upstream.fd, data, size, MSG_NOSIGNAL) != (ssize_t)size;
}

static void release(struct exchange *exchange)
{
	struct proxy *proxy = exchange->state;

	close_slot(&proxy->upstream.fd);
	buffer_free(&proxy->request);
	proxy_count--;
}

int endpoint_port_begin(struct exchange *exchange, struct error *err)
{
	struct proxy *proxy = exchange->state = arena_alloc(&exchange->arena, sizeof(*proxy));
	struct call call = { .request.session = exchange->name };
	struct server *server = exchange->server;
	uint16_t port;

	proxy->upstream.fd = -1;
	proxy->upstream.caller_fd = exchange->connection->fd;
	exchange->release = release;
	/* These have no deadline, so they must leave room for the rest of the API. */
	if (++proxy_count > (server->connections.max_count + 1) / 2)
		return error_set(
			err, ERROR_BUSY,
			"half of [serve] max_connections lead to ports already; close some");
	/* A server inside has all that its session was opened with. */
	if (port_parse_number(exchange->id, &port, err) < 0 ||
	    exchange_admit(exchange, &call, err) < 0)
		return -1;
	proxy->upstream.fd =
		session_ports_connect(&server->settings, call.request.session, port, err);
	if (proxy->upstream.fd < 0) {
		if (err->errnum == ECONNREFUSED)
			exchange->status = MHD_HTTP_BAD_GATEWAY;
		return session_blame(exchange->name, err);
	}
	write_request_head(exchange, proxy, port);
	send_upstream(proxy, proxy->request.data, proxy->request.size);
	return 0;
}

int endpoint_port_body(struct exchange *exchange, const char *data, size_t size, struct error *err)
{
	struct proxy *proxy = exchange->state;
	char line[32];

	(void)err;
	if (proxy->chunked)
		send_upstream(proxy, line, (size_t)snprintf(line, sizeof(line), "%zx\r\n", size));
	send_upstream(proxy, data, size);
	if (proxy->chunked)
		send_upstream(proxy, "\r\n", 2);
	return 0;
}

static ssize_t read_body(void *context, uint64_t position, char *out, size_t size)
{
	struct exchange *exchange = context;
	struct upstream *upstream = &((struct proxy *)exchange->state)->upstream;

	(void)position;
	exchange_enter(exchange, PHASE_RELAYING);
	ssize_t got = upstream_read_body(upstream, out, size);
	exchange_enter(exchange, PHASE_WRITING);
	if (got > 0)
		return got;
	return got == 0 && upstream->body_bytes == UPSTREAM_UNKNOWN_SIZE
	               ? MHD_CONTENT_READER_END_OF_STREAM
	               : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* A redirect to the server's own path must stay below ports/PORT/. It is made relative, since a
 * proxy in front may have another prefix. */
static const char *relocate(struct exchange *exchange, const char *location)
{
	AUTO_BUFFER struct buffer up = { 0 };
	const char *origin = arena_format(&exchange->arena, "http://localhost:%s/", exchange->id);

	if (strncmp(location, origin, strlen(origin)) == 0)
		location += strlen(origin);
	else if (location[0] == '/' && location[1] != '/')
		location++;
	else
		return location;
	/* With no slash after the port, that is the last segment of the caller's URL. */
	buffer_format(&up, "%s/", exchange->path[-1] == '/' ? "." : exchange->id);
	for (const char *at = exchange->path; (at = strchr(at, '/')); at++)
		buffer_add_text(&up, "../");
	return arena_format(&exchange->arena, "%s%s", up.data, location);
}

static void pass_response(struct exchange *exchange, const struct upstream *upstream)
{
	exchange->response = MHD_create_response_from_callback(
		upstream->body_bytes, UPSTREAM_BUFFER_BYTES, read_body, exchange, NULL);
	for (size_t i = 0; exchange->response && i < upstream->head.fields.count; i++) {
		const struct http_field *field = &upstream->head.fields.items[i];

		if (!is_withheld(field->name))
			MHD_add_response_header(exchange->response, field->name,
			                        strcasecmp(field->name, "Location") == 0
			                                ? relocate(exchange, field->value)
			                                : field->value);
	}
}

/* With no response to send afterwards, the connection is closed. */
static void pass_websocket(struct exchange *exchange, const struct upstream *upstream)
{
	const int fd = exchange->connection->fd;

	exchange_enter(exchange, PHASE_WRITING);
	if (file_write_fd(fd, upstream->data, upstream->end) < 0)
		return;
	exchange_enter(exchange, PHASE_RELAYING);
	tunnel_run(fd, upstream->fd, false);
}

int endpoint_port(struct exchange *exchange, struct error *err)
{
	struct proxy *proxy = exchange->state;
	struct upstream *upstream = &proxy->upstream;

	if (proxy->chunked)
		send_upstream(proxy, "0\r\n\r\n", 5);
	exchange->status = MHD_HTTP_BAD_GATEWAY;
	exchange_enter(exchange, PHASE_RELAYING);
	if (upstream_read_head(&exchange->arena, upstream, err) < 0)
		return -1;
	if (upstream->status == MHD_HTTP_SWITCHING_PROTOCOLS && !proxy->upgrades)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the server in the sandbox switched protocols unasked");
	exchange->status = upstream->status;
	exchange->passed_on = true;
	if (upstream->status == MHD_HTTP_SWITCHING_PROTOCOLS)
		pass_websocket(exchange, upstream);
	else
		pass_response(exchange, upstream);
	return 0;
}

int endpoint_ports(struct exchange *exchange, struct error *err)
{
	struct port_mappings ports;

	if (session_ports_list(&exchange->arena, &exchange->server->settings,
	                       exchange_session(exchange, exchange->name), &ports, err) < 0)
		return -1;
	port_emit_mappings(&exchange->reply.text, NULL, &ports);
	return 0;
}

/* access.c - who may call. */
#include "http/access.h"

#include <string.h>

#include "http/endpoints.h"
#include "http/peer.h"

static bool names_host(const char *header, const char *host)
{
	size_t size = strlen(host);
	const char *port = header + size;

	return strncasecmp(header, host, size) == 0 &&
	       (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]));
}

/* A page can have its own name resolve to loopback, and then calls it as its own origin. */
static bool is_own_host(const struct server *server, const char *header)
{
	const char *own[] = { "localhost", "127.0.0.1", "[::1]", server->listener.host };
	const struct strings *listed = &server->settings.serve.hosts;

	/* No browser reaches a unix socket, and a public address has names unknown here. */
	if (server->listener.path || (!server->listener.local && !listed->count))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(own) + listed->count; i++)
		if (names_host(header,
		               i < ARRAY_SIZE(own) ? own[i] : listed->items[i - ARRAY_SIZE(own)]))
			return true;
	return false;
}

static bool is_json(const char *type)
{
	static const char json[] = "application/json";

	return type && strncasecmp(type, json, strlen(json)) == 0 &&
	       strchr("; \t", type[strlen(json)]);
}

/* Many WebSocket libraries send an Origin. No page can add the token to a WebSocket's request. */
static bool is_websocket_with_token(const struct exchange *exchange)
{
	return exchange->server->tokens.count && exchange_header(exchange, "Sec-WebSocket-Key");
}

static int check_not_browser(struct exchange *exchange, struct error *err)
{
	const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
	const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
	bool has_body = (length && strcmp(length, "0") != 0) ||
	                exchange_header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING);

	/* Node's fetch sends Sec-Fetch-Mode as well, but only a browser sends these. */
	if ((exchange_header(exchange, "Origin") && !is_websocket_with_token(exchange)) ||
	    exchange_header(exchange, "Sec-Fetch-Site"))
		return error_set(
			err, ERROR_REFUSED,
			"a request from a browser is refused; send it from a program, with "
			"no Origin or Sec-Fetch-Site header");
	if (host && !is_own_host(exchange->server, host))
		return error_set(
			err, ERROR_REFUSED,
			"the Host '%.200s' is not this server's; add its name to [serve] hosts",
			host);
	if (has_body && !exchange->endpoint->take_body &&
	    !is_json(exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE))) {
		exchange->status = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
		return error_set(err, ERROR_REFUSED,
		                 "send the body with Content-Type: application/json");
	}
	return 0;
}

static int check_token(struct exchange *exchange, struct error *err)
{
	const char *header = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
	const struct token *token = header ? tokens_find(&exchange->server->tokens, header) : NULL;

	if (!token)
		return error_set(err, ERROR_REFUSED, "%s; send Authorization: Bearer TOKEN",
		                 header ? "the token is not one of this server's"
		                        : "this server needs a token");
	exchange->tenant = token->tenant;
	return 0;
}

static int check_owner(struct exchange *exchange, struct error *err)
{
	static const char *const marks[] = { "Forwarded", "X-Forwarded-For", "X-Real-IP", "Via" };
	struct connection *connection = exchange->connection;
	int status = connection->is_owner ? 0 : peer_check_owner(connection->fd, err);

	connection->is_owner = status == 0;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (exchange_header(exchange, marks[i]))
			status = error_set(err, ERROR_REFUSED, "the request came through a proxy");
	if (status == 0)
		return 0;
	err->kind = ERROR_REFUSED;
	return error_remedy(err, "it needs a token, from a [token NAME] section of the settings");
}

int access_check(struct exchange *exchange, struct error *err)
{
	if (check_not_browser(exchange, err) < 0)
		return -1;
	if (exchange->endpoint->is_public)
		return 0;
	/* With tokens, the owner's uid counts for nothing: a reverse proxy may have it too. */
	if ((exchange->server->tokens.count ? check_token : check_owner)(exchange, err) < 0) {
		exchange->status = MHD_HTTP_UNAUTHORIZED;
		return -1;
	}
	if (exchange->tenant && exchange->endpoint->spans_tenants)
		return error_set(
			err, ERROR_REFUSED,
			"this concerns every tenant, so it needs a token that is tied to none");
	return 0;
}

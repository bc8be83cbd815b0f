/* http_proxy.c - reading, routing and refusing a sandbox's HTTP requests. */
#include "net/http_proxy.h"

#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "net/service.h"

#define SCHEME "http://"

enum { READ_BYTES = 8192, READ_TIMEOUT_S = 60, LINGER_S = 1 };

int http_proxy_read(struct arena *arena, int fd, struct buffer *received, struct http_head *out,
                    struct error *err)
{
	int complete = 0;

	*out = (struct http_head){ 0 };
	service_set_timeout(fd, READ_TIMEOUT_S);
	while (complete == 0) {
		ssize_t got = read(fd, buffer_reserve(received, READ_BYTES), READ_BYTES);
		if (got <= 0)
			return error_set(err, ERROR_INVALID, "the request was cut short");
		buffer_commit(received, (size_t)got);
		complete = http_head_parse(arena, received->data, received->size,
		                           HTTP_PROXY_MAX_HEAD_BYTES, out, err);
	}
	return complete < 0 ? -1 : 0;
}

/* The URL decides the Host field, and the connection ends with this request: the client's next
 * one may be for another server. */
static void write_forward(const struct http_head *head, const char *authority, const char *path,
                          struct buffer *out)
{
	static const char *const replaced[] = { "Host", "Connection", "Keep-Alive",
		                                "Proxy-Connection", "Proxy-Authorization" };

	buffer_format(out, "%s %s%s %s\r\nHost: %s\r\nConnection: %s\r\n", head->method,
	              path[0] == '/' ? "" : "/", path, head->version, authority,
	              http_head_field(head, "Upgrade") ? "Upgrade" : "close");
	for (size_t i = 0; i < head->fields.count; i++) {
		const struct http_field *field = &head->fields.items[i];
		bool kept = true;

		for (size_t j = 0; j < ARRAY_SIZE(replaced); j++)
			kept = kept && strcasecmp(field->name, replaced[j]) != 0;
		if (kept)
			buffer_format(out, "%s: %s\r\n", field->name, field->value);
	}
	buffer_add_text(out, "\r\n");
}

int http_proxy_route(const struct http_head *head, struct destination *host, struct buffer *forward,
                     struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (strcmp(head->method, "CONNECT") == 0) {
		if (destination_parse_host(head->target, host, err) < 0)
			return -1;
		return host->port ? 0 : error_set(err, ERROR_INVALID, "CONNECT needs HOST:PORT");
	}
	if (strncasecmp(head->target, SCHEME, strlen(SCHEME)) != 0)
		return error_set(err, ERROR_INVALID,
		                 "this proxy takes http:// URLs and CONNECT; for anything else, "
		                 "connect to the host without a proxy");

	const char *start = head->target + strlen(SCHEME), *path = start + strcspn(start, "/?#");
	const char *authority = arena_copy(&arena, start, (size_t)(path - start));
	if (destination_parse_host(authority, host, err) < 0)
		return -1;
	if (!host->port)
		host->port = 80;
	write_forward(head, authority, path, forward);
	return 0;
}

void http_proxy_refuse(int fd, const struct error *failure)
{
	AUTO_BUFFER struct buffer answer = { 0 };
	const char *status = failure->kind == ERROR_REFUSED   ? "403 Refused by tuckbox"
	                     : failure->kind == ERROR_INVALID ? "400 Bad Request"
	                                                      : "502 Bad Gateway";
	char unread[READ_BYTES];

	buffer_format(&answer,
	              "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
	              "Connection: close\r\n\r\ntuckbox: %s\n",
	              status, strlen("tuckbox: \n") + strlen(failure->text), failure->text);
	file_write_fd(fd, answer.data, answer.size);
	/* Closing with a body unread would reset the connection, and lose the answer. */
	shutdown(fd, SHUT_WR);
	service_set_timeout(fd, LINGER_S);
	while (read(fd, unread, sizeof(unread)) > 0)
		continue;
}

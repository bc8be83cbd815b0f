/* ports.c - port mappings as text, and reaching a port on a sandbox's loopback. */
#include "contract/ports.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/scope.h"
#include "contract/spec.h"

enum { CONNECT_TIMEOUT_S = 30 };

int port_parse_number(const char *text, uint16_t *out, struct error *err)
{
	unsigned long number = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);

	if (number == 0 || number > UINT16_MAX)
		return error_set(err, ERROR_INVALID,
		                 "a port is a number from 1 to 65535, not '%.32s'", text);
	*out = (uint16_t)number;
	return 0;
}

static int parse_address(char *text, struct port_mapping *out, struct error *err)
{
	size_t size = strlen(text);
	bool in_brackets = size > 2 && text[0] == '[' && text[size - 1] == ']';
	int family = in_brackets ? AF_INET6 : AF_INET;
	struct in6_addr address;

	if (size == 0 || strcasecmp(text, "localhost") == 0)
		return 0;
	if (in_brackets)
		text++ [size - 1] = '\0';
	if (inet_pton(family, text, &address) != 1)
		return error_set(err, ERROR_INVALID,
		                 "'%.64s' is no address; write one like 0.0.0.0 or [::1]", text);
	inet_ntop(family, &address, out->address, sizeof(out->address));
	return 0;
}

/* Cuts the last field off `*rest`, which becomes NULL when none is left. */
static char *cut_last_field(char **rest)
{
	char *start = *rest, *colon = strrchr(start, ':');

	if (!colon) {
		*rest = NULL;
		return start;
	}
	*colon = '\0';
	return colon + 1;
}

int port_parse_mapping(const char *text, struct port_mapping *out, struct error *err)
{
	AUTO_FREE char *copy = strdup(text);
	char *rest = copy;

	if (!copy)
		abort();
	*out = (struct port_mapping){ .address = PORTS_DEFAULT_ADDRESS };

	char *protocol = strchr(copy, '/');
	if (protocol && strcasecmp(protocol, "/tcp") != 0)
		return error_set(err, ERROR_UNSUPPORTED, "only TCP ports can be published");
	if (protocol)
		*protocol = '\0';
	if (port_parse_number(cut_last_field(&rest), &out->port, err) < 0)
		return -1;

	const char *host_port = rest ? cut_last_field(&rest) : "";
	if (*host_port && strcmp(host_port, "0") != 0 &&
	    port_parse_number(host_port, &out->host_port, err) < 0)
		return error_remedy(err, "write [[ADDRESS:]HOSTPORT:]PORT, or ADDRESS::PORT");
	return rest ? parse_address(rest, out, err) : 0;
}

struct port_text port_host_side(const struct port_mapping *mapping)
{
	struct port_text out;

	snprintf(out.text, sizeof(out.text), strchr(mapping->address, ':') ? "[%s]:%u" : "%s:%u",
	         mapping->address, mapping->host_port);
	return out;
}

void port_emit_mappings(struct buffer *out, const char *key, const struct port_mappings *mappings)
{
	emit_open(out, key, '[');
	for (size_t i = 0; i < mappings->count; i++) {
		emit_open(out, NULL, '{');
		emit_integer(out, "port", mappings->items[i].port);
		emit_text(out, "address", mappings->items[i].address);
		emit_integer(out, "hostPort", mappings->items[i].host_port);
		emit_close(out, '}');
	}
	emit_close(out, ']');
}

struct loopback_sockets loopback_sockets_open(void)
{
	return (struct loopback_sockets){ { socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
		                            socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0) } };
}

static int connect_to(int fd, const void *address, socklen_t size)
{
	const struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_S };
	struct sockaddr_storage own;

	/* A server that accepts nothing would keep the caller waiting for minutes. */
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, address, size) < 0 || getsockname(fd, (struct sockaddr *)&own, &size) < 0)
		return -1;
	/* With no listener, a socket that was given the same port connects to itself. */
	errno = ECONNREFUSED;
	return memcmp(&own, address, size) == 0 ? -1 : 0;
}

int loopback_sockets_connect(struct loopback_sockets sockets, uint16_t port, struct error *err)
{
	AUTO_CLOSE int fd4 = sockets.fds[0], fd6 = sockets.fds[1];
	struct sockaddr_in address4 = { .sin_family = AF_INET,
		                        .sin_port = htons(port),
		                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const struct sockaddr_in6 address6 = { .sin6_family = AF_INET6,
		                               .sin6_port = htons(port),
		                               .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (connect_to(fd4, &address4, sizeof(address4)) == 0)
		return take_fd(&fd4);
	if (connect_to(fd6, &address6, sizeof(address6)) == 0)
		return take_fd(&fd6);
	/* Linux lets a socket that was refused try again. */
	inet_pton(AF_INET, SPEC_HOSTNAME_ADDRESS, &address4.sin_addr);
	if (connect_to(fd4, &address4, sizeof(address4)) == 0)
		return take_fd(&fd4);
	error_set(err, ERROR_NOT_FOUND,
	          "nothing answers on port %u in the sandbox; start the server first", port);
	err->errnum = ECONNREFUSED;
	return -1;
}

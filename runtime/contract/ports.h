/* ports.h - TCP ports of a sandbox that the host can reach, and how tuckbox-ports is started.
 *
 *     tuckbox-ports UID own|host
 *
 * UID is the user that root becomes, and `host` says that the sandbox has the host's network. The
 * descriptors are those of contract/net.h. The relay forks, sends PORTS_OK or an error, and answers
 * each request in the same way. At end of file it stops listening, and then closes the channel. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define PORTS_PROGRAM "tuckbox-ports"
#define PORTS_DEFAULT_ADDRESS "127.0.0.1"

enum { PORTS_MAX_COUNT = 256 };

enum {
	PORTS_OK = 1,
	PORTS_RELAY,   /* the uint16_t port inside, with a listening socket of the host */
	PORTS_SOCKETS, /* answered with the descriptors of a struct loopback_sockets */
};

struct port_mapping {
	char address[INET6_ADDRSTRLEN]; /* of the host, as inet_ntop writes it */
	uint16_t host_port;             /* 0 asks for a free one */
	uint16_t port;                  /* inside */
};

struct port_mappings {
	struct port_mapping *items;
	size_t count;
};

/* A number from 1 to 65535. */
int port_parse_number(const char *text, uint16_t *out, struct error *err);

/* [[ADDRESS:]HOSTPORT:]PORT[/tcp], with an IPv6 address in brackets. */
int port_parse_mapping(const char *text, struct port_mapping *out, struct error *err);

/* ADDRESS:HOSTPORT, as in a URL. */
struct port_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
} port_host_side(const struct port_mapping *mapping);

/* A JSON array of {"port", "address", "hostPort"}. */
void port_emit_mappings(struct buffer *out, const char *key, const struct port_mappings *mappings);

/* A socket stays in the network in which it was made, whoever connects it. One may be -1. */
struct loopback_sockets {
	int fds[2]; /* IPv4, IPv6 */
};

struct loopback_sockets loopback_sockets_open(void);

/* Connects to `port` on 127.0.0.1, ::1 or the host name's address. Returns that socket and closes
 * the other. */
int loopback_sockets_connect(struct loopback_sockets sockets, uint16_t port, struct error *err);

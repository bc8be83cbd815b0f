/* port_notation.h - ports as Docker reads and writes them. */
#pragma once

#include "contract/ports.h"
#include "docker/document.h"

struct port_range {
	uint16_t first, last;
	const char *protocol; /* tcp, udp or sctp */
};

/* PORT[-PORT][/PROTOCOL] */
int port_range_parse(const char *text, struct port_range *out, struct error *err);

/* NetworkSettings.Ports: for each PORT/PROTOCOL, a list of {HostIp, HostPort}, or null if it is
 * only among the keys of `exposed`. */
json_t *port_map_encode(const json_t *exposed, const struct port_mappings *published);
struct port_mappings port_map_decode(struct arena *arena, const json_t *map);

/* The same as the Ports of a container in a list, and as the column of `docker ps`. */
json_t *port_map_to_summary(const json_t *map);
const char *port_map_to_text(struct arena *arena, const json_t *map);

/* Adds what PortBindings, which has the form of such a map, asks for, as --publish takes it. */
int port_map_to_requests(struct arena *arena, const json_t *map, struct strings *out,
                         struct error *err);

/* ADDRESS:HOSTPORT of one {HostIp, HostPort}. */
const char *port_binding_text(struct arena *arena, const json_t *binding);

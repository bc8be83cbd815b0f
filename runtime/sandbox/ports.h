/* ports.h - the ports that a sandbox has published, and the relay that carries their connections.
 *
 * The relay starts with the first call that needs it. Every call needs a channel to the sandbox on
 * which no command is running. */
#pragma once

#include "contract/ports.h"
#include "sandbox/sandbox.h"

#define PORTS_NONE ((struct ports){ .relay = -1 })

struct ports {
	int relay; /* a channel, or -1 */
	bool host_network;
	struct port_mappings published; /* with the host's ports filled in */
};

/* Listens on the host and sets mapping->host_port. What is published already is not published
 * twice: a mapping that asks for a free port gets the one that it has. */
int ports_publish(const struct settings *settings, const struct sandbox *sandbox,
                  struct ports *ports, struct port_mapping *mapping, struct error *err);

/* For a connection that passes no port of the host. Refused where the network is the host's. */
int ports_open_sockets(const struct settings *settings, const struct sandbox *sandbox,
                       struct ports *ports, struct loopback_sockets *out, struct error *err);

/* Empties `published` if the relay has died, since its ports went with it. */
void ports_notice_loss(struct ports *ports);

/* The host's ports are free when this returns. Open connections get some seconds to drain. */
void ports_close(struct ports *ports);

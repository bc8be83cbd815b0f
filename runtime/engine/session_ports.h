/* session_ports.h - the ports of a session's sandbox. None of this waits for the session's turn.
 *
 * A session that has no sandbox at the moment is ERROR_NOT_FOUND. Safe in threads. */
#pragma once

#include "contract/ports.h"
#include "settings/settings.h"

/* Publishes `mappings` for as long as the sandbox lasts, and fills in their host ports. */
int session_ports_publish(const struct settings *settings, const char *name,
                          const struct port_mappings *mappings, struct error *err);

/* With no sandbox, the list is empty. */
int session_ports_list(struct arena *arena, const struct settings *settings, const char *name,
                       struct port_mappings *out, struct error *err);

/* Returns a connection to any port on the sandbox's loopback. Opens no port on the host. */
int session_ports_connect(const struct settings *settings, const char *name, uint16_t port,
                          struct error *err);

/* The body of a MONITOR_PORTS. Its answer is a MONITOR_OK with the body or descriptors below. */
struct port_request {
	uint64_t version; /* protocol_version() */
	enum port_action {
		PORT_PUBLISH, /* the mapping as it was made */
		PORT_LIST,    /* all mappings */
		PORT_SOCKETS, /* the descriptors of a struct loopback_sockets */
	} action;
	struct port_mapping mapping;
};

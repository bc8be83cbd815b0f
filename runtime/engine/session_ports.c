/* session_ports.c - asking a session's monitor about its ports. */
#include "engine/session_ports.h"

#include "contract/protocol.h"
#include "engine/monitor_client.h"

static int ask_monitor(const struct settings *settings, const char *name,
                       struct port_request request, struct message *answer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_LINK struct daemon_link link = LINK_NONE;
	const struct daemon monitor =
		monitor_daemon(&arena, &settings->paths, session_id(name).text);

	request.version = protocol_version();
	if (daemon_connect(&monitor, &link, err) == 0 &&
	    daemon_send(&link, MONITOR_PORTS, &request, sizeof(request), err) == 0 &&
	    daemon_receive(&link, answer, err) == 0)
		return 0;
	if (err->kind == ERROR_NOT_FOUND || err->errnum == EPIPE)
		return error_set(err, ERROR_NOT_FOUND,
		                 "it has no live sandbox; open the session first");
	return -1;
}

int session_ports_publish(const struct settings *settings, const char *name,
                          const struct port_mappings *mappings, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	for (size_t i = 0; i < mappings->count; i++) {
		struct port_mapping *mapping = &mappings->items[i];
		const struct port_request request = { .action = PORT_PUBLISH, .mapping = *mapping };

		if (ask_monitor(settings, name, request, &answer, err) < 0 ||
		    message_read(&answer, mapping, sizeof(*mapping), err) < 0)
			return -1;
	}
	return 0;
}

int session_ports_list(struct arena *arena, const struct settings *settings, const char *name,
                       struct port_mappings *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	*out = (struct port_mappings){ 0 };
	if (ask_monitor(settings, name, (struct port_request){ .action = PORT_LIST }, &answer,
	                err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	for (size_t i = 0; i < answer.body.size / sizeof(*out->items); i++)
		*LIST_ADD(arena, out) = ((const struct port_mapping *)answer.body.data)[i];
	return 0;
}

int session_ports_connect(const struct settings *settings, const char *name, uint16_t port,
                          struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct loopback_sockets sockets;

	if (ask_monitor(settings, name, (struct port_request){ .action = PORT_SOCKETS }, &answer,
	                err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(sockets.fds); i++)
		sockets.fds[i] = i < answer.fd_count ? take_fd(&answer.fds[i]) : -1;
	return loopback_sockets_connect(sockets, port, err);
}

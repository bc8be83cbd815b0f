/* port_requests.c - a monitor's answers to engine/session_ports.h. */
#include "session/port_requests.h"

#include "engine/monitor_client.h"
#include "engine/session_ports.h"

static int send_sockets(const struct settings *settings, struct instance *instance, int fd,
                        struct error *err)
{
	struct loopback_sockets sockets;

	if (ports_open_sockets(settings, &instance->sandbox, &instance->ports, &sockets, err) < 0)
		return -1;

	AUTO_CLOSE int fd4 = sockets.fds[0], fd6 = sockets.fds[1];
	return channel_send_fds(fd, MONITOR_OK, NULL, 0, (int[]){ fd4, fd6 }, fd6 < 0 ? 1 : 2, err);
}

static int answer(const struct settings *settings, struct instance *instance,
                  const struct client *caller, struct error *err)
{
	const struct port_mappings *published = &instance->ports.published;
	struct port_request request;

	if (message_read(&caller->request, &request, sizeof(request), err) < 0 ||
	    request.version != protocol_version())
		return error_set(
			err, ERROR_UNSUPPORTED,
			"its sandbox is of another version of tuckbox; open the session again");
	if (!instance_is_open(instance))
		return error_set(err, ERROR_NOT_FOUND, "it has no sandbox");
	if (request.action == PORT_SOCKETS)
		return send_sockets(settings, instance, caller->fd, err);
	if (request.action == PORT_LIST) {
		ports_notice_loss(&instance->ports);
		return channel_send(caller->fd, MONITOR_OK, published->items,
		                    published->count * sizeof(*published->items), err);
	}
	if (ports_publish(settings, &instance->sandbox, &instance->ports, &request.mapping, err) <
	    0)
		return -1;
	return channel_send(caller->fd, MONITOR_OK, &request.mapping, sizeof(request.mapping), err);
}

void port_requests_serve(const struct settings *settings, struct instance *instance,
                         struct clients *clients)
{
	struct client *caller;
	struct error err;

	while ((caller = clients_find(clients, MONITOR_PORTS))) {
		if (answer(settings, instance, caller, &err) < 0)
			channel_send_error(caller->fd, &err);
		close(clients_remove(clients, caller));
	}
}

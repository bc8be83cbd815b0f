/* ports_main.c - tuckbox-ports, which carries connections from the host into one sandbox.
 *
 * It lives in the sandbox's network and is handed the host's listening sockets, so it can open no
 * connection that the program could not. See contract/ports.h. */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/units.h"
#include "contract/net.h"
#include "contract/ports.h"
#include "net/netns.h"
#include "net/service.h"
#include "net/tunnel.h"

enum {
	MAX_PORT_CONNECTIONS = 512, /* more wait in the socket's backlog */
	MAX_CONNECTIONS = 2048,     /* of all ports; more are reset */
	DRAIN_US = 10000000,
	DRAIN_POLL_MS = 10,
};

static struct listener {
	int fd;
	uint16_t port;
} listeners[PORTS_MAX_COUNT];
static size_t listener_count;
static atomic_uint connection_count;

static void relay_connection(void *context, struct client *client)
{
	const struct listener *listener = context;
	AUTO_CLOSE int server = -1;
	struct error ignored;

	if (++connection_count <= MAX_CONNECTIONS)
		server =
			loopback_sockets_connect(loopback_sockets_open(), listener->port, &ignored);
	if (server < 0)
		tunnel_abort(client->fd);
	else
		tunnel_run(client->fd, server, false);
	connection_count--;
}

static int add_listener(struct message *request, struct error *err)
{
	if (listener_count == ARRAY_SIZE(listeners) || request->fd_count != 1)
		return error_set(err, ERROR_INVALID, "a sandbox can publish at most %d ports",
		                 PORTS_MAX_COUNT);

	struct listener *listener = &listeners[listener_count];
	if (message_read(request, &listener->port, sizeof(listener->port), err) < 0 ||
	    service_start(request->fds[0], MAX_PORT_CONNECTIONS, relay_connection, listener, err) <
	            0)
		return -1;
	listener->fd = take_fd(&request->fds[0]);
	listener_count++;
	return channel_send(NET_CHANNEL_FD, PORTS_OK, NULL, 0, err);
}

static int send_sockets(struct error *err)
{
	const struct loopback_sockets sockets = loopback_sockets_open();
	AUTO_CLOSE int fd4 = sockets.fds[0], fd6 = sockets.fds[1];

	if (fd4 < 0)
		return error_errno(err, "open a socket in the sandbox");
	return channel_send_fds(NET_CHANNEL_FD, PORTS_OK, NULL, 0, sockets.fds, fd6 < 0 ? 1 : 2,
	                        err);
}

static void serve(void)
{
	AUTO_MESSAGE struct message request = { 0 };
	struct error err;

	while (channel_receive(NET_CHANNEL_FD, &request, &err) == 0)
		if ((request.type == PORTS_RELAY ? add_listener(&request, &err)
		                                 : send_sockets(&err)) < 0)
			channel_send_error(NET_CHANNEL_FD, &err);
}

/* What a server wrote just before it exited is still on its way. */
static void drain(void)
{
	uint64_t deadline_us = clock_now_us() + DRAIN_US;

	for (size_t i = 0; i < listener_count; i++)
		shutdown(listeners[i].fd, SHUT_RD);
	close(NET_CHANNEL_FD);
	while (connection_count && clock_now_us() < deadline_us)
		poll(NULL, 0, DRAIN_POLL_MS);
}

static int start(const char *uid_text, bool host_network, struct error *err)
{
	uint64_t uid;

	/* The starter is left with no child to reap when the last connection ends. */
	if (daemon(0, 1) < 0)
		return error_errno(err, "fork");
	file_raise_limit();
	if (units_parse(UNIT_COUNT, uid_text, &uid, err) < 0 ||
	    netns_join_owner(NET_OWNER_FD, err) < 0 ||
	    (!host_network && netns_enter(NET_NAMESPACE_FD, err) < 0))
		return -1;
	close_range(NET_OWNER_FD, NET_NAMESPACE_FD, 0);

	const struct confinement confinement = { .uid = (uid_t)uid,
		                                 .gid = (gid_t)uid,
		                                 .allowed = CONFINE_THREADS | CONFINE_NETWORK };
	if (confine_self(&confinement, err) < 0)
		return -1;
	return channel_send(NET_CHANNEL_FD, PORTS_OK, NULL, 0, err);
}

int main(int argc, char **argv)
{
	struct error err;

	if (argc != 3) {
		fputs(PORTS_PROGRAM " is started by tuckbox; see tuckbox-network(7)\n", stderr);
		return 1;
	}
	signal(SIGPIPE, SIG_IGN);
	if (start(argv[1], strcmp(argv[2], "host") == 0, &err) < 0) {
		channel_send_error(NET_CHANNEL_FD, &err);
		_exit(1);
	}
	serve();
	drain();
	_exit(0); /* with no handlers, since other threads may be at work */
}

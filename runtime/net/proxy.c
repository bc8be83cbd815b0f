/* proxy.c - allow:LIST: an HTTP and CONNECT proxy that listens inside and connects outside. */
#include <string.h>

#include "base/file.h"
#include "base/privilege.h"
#include "contract/net.h"
#include "net/direct.h"
#include "net/head.h"
#include "net/mode.h"
#include "net/tunnel.h"

#define ESTABLISHED "HTTP/1.1 200 Connection established\r\n\r\n"

/* Two services of this many, at two descriptors each, fit the usual limit of 1024 open files. */
enum { MAX_CONNECTIONS = 200 };
enum { PROXY_FD, DIRECT_FD, DNS_FDS, LISTENER_COUNT = DNS_FDS + 2 };

/* Reads the request, connects, and sends what has come so far. Returns the server's connection. */
static int open_route(struct gate *gate, int client, bool *http, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer received = { 0 }, forward = { 0 };
	struct destination host;
	struct head head;

	if (head_read(&arena, client, &received, &head, err) < 0 ||
	    head_route(&head, &host, &forward, err) < 0)
		return -1;

	AUTO_CLOSE int server = gate_connect(gate, &host, err);
	if (server < 0)
		return -1;
	*http = forward.size > 0;
	buffer_add(&forward, received.data + head.size, received.size - head.size);
	if (file_write_fd(server, forward.data, forward.size) < 0 ||
	    (!*http && file_write_fd(client, ESTABLISHED, strlen(ESTABLISHED)) < 0))
		return error_errno(err, "pass on the request");
	return take_fd(&server);
}

static void serve(void *gate, struct client *client)
{
	struct error err;
	bool http = false;
	AUTO_CLOSE int server = open_route(gate, client->fd, &http, &err);

	if (server < 0)
		head_refuse(client->fd, &err);
	else
		tunnel_run(client->fd, server, http);
}

static int open_listeners(const void *unused, int *fds, struct error *err)
{
	fds[PROXY_FD] = inside_listen(SOCK_STREAM, NET_PROXY_PORT, err);
	fds[DIRECT_FD] = fds[PROXY_FD] < 0 ? -1 : inside_listen(SOCK_STREAM, DIRECT_PORT, err);
	return fds[DIRECT_FD] < 0 ? -1 : dns_listen(unused, fds + DNS_FDS, err);
}

int proxy_start(struct helper *helper, struct error *err)
{
	static struct direct direct = { .lock = PTHREAD_MUTEX_INITIALIZER };
	static struct dns_server names = { direct_answer, &direct };
	struct gate *gate = &helper->gate;
	int fds[LISTENER_COUNT];
	struct error no_nat;

	if (inside_run(&helper->inside, open_listeners, NULL, fds, LISTENER_COUNT, err) < 0)
		return -1;
	direct.gate = gate;
	direct.diverted =
		inside_run(&helper->inside, direct_divert, &gate->allowed, NULL, 0, &no_nat) == 0;
	close_slot(&helper->inside.owner_fd);
	close_slot(&helper->inside.namespace_fd);

	if (privilege_drop(helper->root_uid, helper->root_uid, 0, err) < 0 ||
	    service_start(fds[PROXY_FD], MAX_CONNECTIONS, serve, gate, err) < 0 ||
	    service_start(fds[DIRECT_FD], MAX_CONNECTIONS, direct_serve, &direct, err) < 0)
		return -1;
	return dns_start(fds + DNS_FDS, &names, err);
}

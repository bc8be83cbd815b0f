/* proxy.c - allow:LIST: an HTTP and CONNECT proxy that listens inside and connects outside. */
#include <string.h>

#include "base/file.h"
#include "contract/net.h"
#include "net/direct.h"
#include "net/helper.h"
#include "net/http_proxy.h"
#include "net/netns.h"
#include "net/tunnel.h"

#define ESTABLISHED "HTTP/1.1 200 Connection established\r\n\r\n"

/* Two services of this many, at two descriptors each, fit the usual limit of 1024 open files. */
enum { MAX_CONNECTIONS = 200 };
enum { PROXY_FD, DIRECT_FD, DNS_FDS, LISTENER_COUNT = DNS_FDS + 2 };

/* Reads the request, connects, and sends what has come so far. Returns the server's connection. */
static int open_route(struct allowlist *allowlist, int client, bool *http, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer received = { 0 }, forward = { 0 };
	struct destination host;
	struct http_head head;

	if (http_proxy_read(&arena, client, &received, &head, err) < 0 ||
	    http_proxy_route(&head, &host, &forward, err) < 0)
		return -1;

	AUTO_CLOSE int server = allowlist_connect(allowlist, &host, err);
	if (server < 0)
		return -1;
	*http = forward.size > 0;
	buffer_add(&forward, received.data + head.size, received.size - head.size);
	if (file_write_fd(server, forward.data, forward.size) < 0 ||
	    (!*http && file_write_fd(client, ESTABLISHED, strlen(ESTABLISHED)) < 0))
		return error_errno(err, "pass on the request");
	return take_fd(&server);
}

static void serve(void *allowlist, struct client *client)
{
	struct error err;
	bool http = false;
	AUTO_CLOSE int server = open_route(allowlist, client->fd, &http, &err);

	if (server < 0)
		http_proxy_refuse(client->fd, &err);
	else
		tunnel_run(client->fd, server, http);
}

static int open_listeners(void *context, struct error *err)
{
	int *fds = context;

	fds[PROXY_FD] = netns_listen(SOCK_STREAM, NET_PROXY_PORT, err);
	fds[DIRECT_FD] = fds[PROXY_FD] < 0 ? -1 : netns_listen(SOCK_STREAM, DIRECT_PORT, err);
	return fds[DIRECT_FD] < 0 ? -1 : dns_listen(fds + DNS_FDS, err);
}

int proxy_start(struct helper *helper, struct error *err)
{
	static struct direct direct = { .lock = PTHREAD_MUTEX_INITIALIZER };
	static struct dns_server names = { direct_answer, &direct };
	struct allowlist *allowlist = &helper->allowlist;
	int fds[LISTENER_COUNT];
	struct error no_nat;

	if (netns_run(NET_NAMESPACE_FD, open_listeners, fds, err) < 0)
		return -1;
	direct.allowlist = allowlist;
	direct.diverted =
		netns_run(NET_NAMESPACE_FD, direct_divert, &allowlist->allowed, &no_nat) == 0;
	close(NET_NAMESPACE_FD);

	if (confine_self(&helper->confinement, err) < 0 ||
	    service_start(fds[PROXY_FD], MAX_CONNECTIONS, serve, allowlist, err) < 0 ||
	    service_start(fds[DIRECT_FD], MAX_CONNECTIONS, direct_serve, &direct, err) < 0)
		return -1;
	return dns_start(fds + DNS_FDS, &names, err);
}

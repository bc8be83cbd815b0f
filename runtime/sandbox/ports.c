/* ports.c - the caller's side of a sandbox's published ports. */
#include "sandbox/ports.h"

#include <arpa/inet.h>
#include <poll.h>
#include <string.h>

#include "base/channel.h"
#include "base/spawn.h"
#include "contract/net.h"

enum { RELAY_TIMEOUT_MS = 10000 };

static bool has_answer(int relay)
{
	struct pollfd wait = { .fd = relay, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wait, 1, RELAY_TIMEOUT_MS)) > 0;
}

/* A relay that has died or is stuck has taken the published ports with it. */
static int await_relay(struct ports *ports, struct message *answer, struct error *err)
{
	if (has_answer(ports->relay)) {
		int status = channel_expect(ports->relay, PORTS_OK, 0, answer, err);
		if (status == 0 || (err->errnum != EPIPE && err->errnum != ECONNRESET))
			return status;
	}
	close_slot(&ports->relay);
	ports->published.count = 0;
	return error_set(err, ERROR_SYSTEM, PORTS_PROGRAM " does not answer; try again");
}

static int spawn_relay(const struct settings *settings, const struct sandbox *sandbox,
                       struct ports *ports, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int owner = sandbox_owner(sandbox, err);
	AUTO_CLOSE int namespace =
		owner < 0 || ports->host_network ? -1 : sandbox_network(sandbox, err);
	int ends[2];

	if (owner < 0 || (namespace < 0 && !ports->host_network) || channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	const char *argv[] = { spawn_sibling(&arena, PORTS_PROGRAM),
		               arena_format(&arena, "%u", (unsigned)settings->pool.root_uid),
		               ports->host_network ? "host" : "own", NULL };
	const int fds[] = { -1, -1, -1, [NET_CHANNEL_FD] = theirs, owner, namespace };
	const struct spawn relay = { .argv = argv,
		                     .env = (const char *[]){ NULL },
		                     .fds = fds,
		                     .fd_count = ARRAY_SIZE(fds),
		                     .new_session = true,
		                     .timeout_ms = RELAY_TIMEOUT_MS };
	if (spawn_run(&relay, err) < 0)
		return -1;
	ports->relay = take_fd(&ours);
	return 0;
}

static int ensure_relay(const struct settings *settings, const struct sandbox *sandbox,
                        struct ports *ports, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };

	ports_notice_loss(ports);
	if (ports->relay >= 0 || (spawn_relay(settings, sandbox, ports, err) == 0 &&
	                          await_relay(ports, &ready, err) == 0))
		return 0;
	close_slot(&ports->relay);
	return error_wrap(err, "start the relay");
}

static int explain_listen(const struct port_mapping *mapping, struct error *err)
{
	error_errno(err, "listen on %s", port_host_side(mapping).text);
	if (err->errnum == EADDRNOTAVAIL) {
		err->kind = ERROR_INVALID;
		return error_remedy(err, "name an address of this host");
	}
	if (err->errnum != EADDRINUSE && err->errnum != EACCES)
		return -1;
	err->kind = ERROR_INVALID;
	return error_remedy(err, "name another port of the host, or none to get a free one");
}

static int listen_on_host(struct port_mapping *mapping, struct error *err)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { 0 } };
	const bool is_v6 = strchr(mapping->address, ':');
	const int family = is_v6 ? AF_INET6 : AF_INET, on = 1;
	in_port_t *port = is_v6 ? &address.v6.sin6_port : &address.v4.sin_port;
	socklen_t size = is_v6 ? sizeof(address.v6) : sizeof(address.v4);
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	address.any.sa_family = (sa_family_t)family;
	*port = htons(mapping->host_port);
	if (fd < 0 ||
	    inet_pton(family, mapping->address,
	              is_v6 ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr) != 1 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    (is_v6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on)) < 0) ||
	    bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &address.any, &size) < 0)
		return explain_listen(mapping, err);
	mapping->host_port = ntohs(*port);
	return take_fd(&fd);
}

static int relay_port(const struct settings *settings, const struct sandbox *sandbox,
                      struct ports *ports, struct port_mapping *mapping, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	AUTO_CLOSE int fd = listen_on_host(mapping, err);

	if (fd < 0 || ensure_relay(settings, sandbox, ports, err) < 0 ||
	    channel_send_fds(ports->relay, PORTS_RELAY, &mapping->port, sizeof(mapping->port), &fd,
	                     1, err) < 0)
		return -1;
	return await_relay(ports, &answer, err);
}

static const struct port_mapping *find_published(const struct ports *ports,
                                                 const struct port_mapping *wanted)
{
	for (size_t i = 0; i < ports->published.count; i++) {
		const struct port_mapping *mapping = &ports->published.items[i];

		if (mapping->port == wanted->port &&
		    strcmp(mapping->address, wanted->address) == 0 &&
		    (!wanted->host_port || wanted->host_port == mapping->host_port))
			return mapping;
	}
	return NULL;
}

int ports_publish(const struct settings *settings, const struct sandbox *sandbox,
                  struct ports *ports, struct port_mapping *mapping, struct error *err)
{
	struct port_mappings *published = &ports->published;

	ports_notice_loss(ports);

	const struct port_mapping *known = find_published(ports, mapping);
	if (known) {
		*mapping = *known;
		return 0;
	}
	if (published->count == PORTS_MAX_COUNT)
		return error_set(err, ERROR_INVALID, "a sandbox can publish at most %d ports",
		                 PORTS_MAX_COUNT);
	/* In the host's network the program itself listens there, and a relay would be in its way.
	 */
	if (!(ports->host_network && mapping->host_port == mapping->port) &&
	    relay_port(settings, sandbox, ports, mapping, err) < 0)
		return error_wrap(err, "publish port %u", mapping->port);
	published->items = reallocarray(published->items, published->count + 1, sizeof(*mapping));
	if (!published->items)
		abort();
	published->items[published->count++] = *mapping;
	return 0;
}

int ports_open_sockets(const struct settings *settings, const struct sandbox *sandbox,
                       struct ports *ports, struct loopback_sockets *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ports->host_network)
		return error_set(
			err, ERROR_REFUSED,
			"it has the host's network, whose ports are not served; open it with "
			"another network");
	if (ensure_relay(settings, sandbox, ports, err) < 0 ||
	    channel_send(ports->relay, PORTS_SOCKETS, NULL, 0, err) < 0 ||
	    await_relay(ports, &answer, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(out->fds); i++)
		out->fds[i] = i < answer.fd_count ? take_fd(&answer.fds[i]) : -1;
	return 0;
}

void ports_notice_loss(struct ports *ports)
{
	if (ports->relay < 0 || poll(&(struct pollfd){ .fd = ports->relay }, 1, 0) < 1)
		return;
	close_slot(&ports->relay);
	ports->published.count = 0;
}

void ports_close(struct ports *ports)
{
	if (ports->relay >= 0 && shutdown(ports->relay, SHUT_WR) == 0)
		has_answer(ports->relay);
	close_slot(&ports->relay);
	free(ports->published.items);
	*ports = PORTS_NONE;
}

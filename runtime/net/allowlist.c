/* allowlist.c - applying an allow list, and connecting to what it allows. */
#include "net/allowlist.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "net/closed.h"
#include "net/service.h"

/* An address that has another behind it gets less time, so that a broken family costs little. */
enum { CONNECT_TIMEOUT_S = 30, FALLBACK_TIMEOUT_S = 3 };

/* `address` is the closed one that an allowed name led to, or NULL. */
static int refuse(struct gate *gate, const struct destination *host,
                  const struct destination *address, struct error *err)
{
	struct denial denial = { .kind = DENIED_HOST, .count = 1 };
	struct destination_text name = destination_format(host);

	snprintf(denial.name, sizeof(denial.name), "%s", name.text);
	if (address)
		snprintf(denial.allow, sizeof(denial.allow), "--net allow:%.220s,%.56s", name.text,
		         destination_format(address).text);
	else
		snprintf(denial.allow, sizeof(denial.allow), "--net allow:%s", name.text);
	pthread_mutex_lock(&gate->lock);
	result_deny(&gate->refused, &denial);
	pthread_mutex_unlock(&gate->lock);
	return error_set(err, ERROR_REFUSED, "%s %s; to allow it, use %s", name.text,
	                 address ? "leads to this host or to a private address"
	                         : "is not on the allow list",
	                 denial.allow);
}

struct result gate_take_denials(struct gate *gate)
{
	pthread_mutex_lock(&gate->lock);
	struct result taken = gate->refused;
	gate->refused.denial_count = 0;
	pthread_mutex_unlock(&gate->lock);
	return taken;
}

int gate_check(struct gate *gate, const struct destination *host, struct error *err)
{
	return destinations_cover(&gate->allowed, host) ? 0 : refuse(gate, host, NULL, err);
}

bool gate_permits(const struct gate *gate, const struct destinations *closed,
                  const struct destination *address)
{
	return !destinations_cover(closed, address) ||
	       destinations_cover(&gate->allowed, address) ||
	       destinations_cover(&gate->open, address);
}

static int connect_to(const struct destination *address, int timeout_s, struct error *err)
{
	const struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6,
		                           .sin6_port = htons(address->port),
		                           .sin6_addr = address->range.base };
	const struct sockaddr_in ipv4 = { .sin_family = AF_INET,
		                          .sin_port = htons(address->port),
		                          .sin_addr.s_addr = address->range.base.s6_addr32[3] };
	bool old = range_is_ipv4(&address->range);
	AUTO_CLOSE int fd = socket(old ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return error_errno(err, "create a socket");
	service_set_timeout(fd, timeout_s);
	if (old ? connect(fd, (const struct sockaddr *)&ipv4, sizeof(ipv4)) == 0
	        : connect(fd, (const struct sockaddr *)&ipv6, sizeof(ipv6)) == 0)
		return take_fd(&fd);
	if (errno == EINPROGRESS)
		errno = ETIMEDOUT;
	return error_errno(err, "connect to %s", destination_format(address).text);
}

static int resolve(struct arena *arena, const struct destination *host, struct destinations *out,
                   struct error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *all;
	int failure = getaddrinfo(host->name, NULL, &hints, &all);

	if (failure)
		return error_set(err, ERROR_NOT_FOUND, "resolve %s: %s", host->name,
		                 gai_strerror(failure));
	for (const struct addrinfo *one = all; one; one = one->ai_next)
		*LIST_ADD(arena, out) =
			(struct destination){ .range = range_of(one->ai_addr), .port = host->port };
	freeaddrinfo(all);
	return 0;
}

int gate_connect(struct gate *gate, const struct destination *host, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations addresses = { 0 }, closed = { 0 }, permitted = { 0 };
	int fd = -1;

	if (gate_check(gate, host, err) < 0)
		return -1;
	if (!host->name[0])
		return connect_to(host, CONNECT_TIMEOUT_S, err);

	closed_add_fixed(&arena, &closed);
	if (resolve(&arena, host, &addresses, err) < 0 || closed_add_own(&arena, &closed, err) < 0)
		return -1;
	for (size_t i = 0; i < addresses.count; i++)
		if (gate_permits(gate, &closed, &addresses.items[i]))
			*LIST_ADD(&arena, &permitted) = addresses.items[i];
	if (permitted.count == 0)
		return refuse(gate, host, addresses.items, err);
	for (size_t i = 0; i < permitted.count && fd < 0; i++)
		fd = connect_to(&permitted.items[i],
		                i + 1 < permitted.count ? FALLBACK_TIMEOUT_S : CONNECT_TIMEOUT_S,
		                err);
	return fd;
}

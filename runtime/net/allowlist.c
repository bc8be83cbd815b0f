/* allowlist.c - applying an allow list, and connecting to what it allows. */
#include "net/allowlist.h"

#include <stdio.h>
#include <string.h>

#include "contract/net.h"
#include "net/closed.h"
#include "net/lookup.h"
#include "net/service.h"

/* Every address but the last gets the shorter time, so that broken IPv6 delays little. */
enum { CONNECT_TIMEOUT_S = 30, FALLBACK_TIMEOUT_S = 3 };

enum { MAX_USED_BYTES = 4096 };

/* `address` is the closed one that an allowed name led to, or NULL. */
static int refuse(struct allowlist *allowlist, const struct destination *host,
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
	pthread_mutex_lock(&allowlist->lock);
	result_deny(&allowlist->report, &denial);
	pthread_mutex_unlock(&allowlist->lock);
	return error_set(
		err, ERROR_REFUSED, "%s %s; the sandbox's owner can allow it with %s", name.text,
		address ? "leads to this host or to a private address" : "is not on the allow list",
		denial.allow);
}

struct result allowlist_take_report(struct allowlist *allowlist)
{
	pthread_mutex_lock(&allowlist->lock);
	struct result taken = allowlist->report;
	allowlist->report.denial_count = allowlist->report.notices.count = 0;
	pthread_mutex_unlock(&allowlist->lock);
	return taken;
}

void allowlist_note_use(struct allowlist *allowlist, const char *host)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct buffer *used = &allowlist->used;

	pthread_mutex_lock(&allowlist->lock);
	buffer_add_text(used, used->size ? "" : ",");
	if (used->size <= MAX_USED_BYTES && !strstr(used->data, arena_format(&arena, ",%s,", host)))
		buffer_format(used, "%s,", host);
	pthread_mutex_unlock(&allowlist->lock);
}

void allowlist_list_used(struct allowlist *allowlist, struct buffer *out)
{
	const struct buffer *used = &allowlist->used;

	pthread_mutex_lock(&allowlist->lock);
	if (used->size > MAX_USED_BYTES)
		buffer_add_text(out, NET_HOSTS_UNKNOWN);
	else if (used->size)
		buffer_add(out, used->data + 1, used->size - 2);
	pthread_mutex_unlock(&allowlist->lock);
}

int allowlist_check(struct allowlist *allowlist, const struct destination *host, struct error *err)
{
	return destinations_cover(&allowlist->allowed, host) ? 0
	                                                     : refuse(allowlist, host, NULL, err);
}

bool allowlist_permits(const struct allowlist *allowlist, const struct destinations *closed,
                       const struct destination *address)
{
	return !destinations_cover(closed, address) ||
	       destinations_cover(&allowlist->allowed, address) ||
	       destinations_cover(&allowlist->open, address);
}

static int connect_to(const struct destination *address, int timeout_s, struct error *err)
{
	const struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6,
		                           .sin6_port = htons(address->port),
		                           .sin6_addr = address->range.base };
	const struct sockaddr_in ipv4 = { .sin_family = AF_INET,
		                          .sin_port = htons(address->port),
		                          .sin_addr.s_addr = address->range.base.s6_addr32[3] };
	bool is_ipv4 = range_is_ipv4(&address->range);
	AUTO_CLOSE int fd = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return error_errno(err, "create a socket");
	service_set_timeout(fd, timeout_s);
	if (is_ipv4 ? connect(fd, (const struct sockaddr *)&ipv4, sizeof(ipv4)) == 0
	            : connect(fd, (const struct sockaddr *)&ipv6, sizeof(ipv6)) == 0)
		return take_fd(&fd);
	if (errno == EINPROGRESS)
		errno = ETIMEDOUT;
	return error_errno(err, "connect to %s", destination_format(address).text);
}

int allowlist_add_notice(struct allowlist *allowlist, const struct error *err)
{
	pthread_mutex_lock(&allowlist->lock);
	notices_add(&allowlist->report.notices, NOTICE_NETWORK, NOTICE_NO_LIMIT, "%s", err->text);
	pthread_mutex_unlock(&allowlist->lock);
	return -1;
}

int allowlist_connect(struct allowlist *allowlist, const struct destination *host,
                      struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations addresses = { 0 }, closed = { 0 }, permitted = { 0 };
	int fd = -1;

	if (allowlist_check(allowlist, host, err) < 0)
		return -1;
	allowlist_note_use(allowlist, destination_format(host).text);
	if (!host->name[0])
		return connect_to(host, CONNECT_TIMEOUT_S, err);

	if (lookup_host(&arena, host, &addresses, err) < 0)
		return allowlist_add_notice(allowlist, err);
	/* A cached answer is checked again, since the host's own addresses may have changed. */
	closed_add_fixed(&arena, &closed);
	if (closed_add_own(&arena, &closed, err) < 0)
		return -1;
	for (size_t i = 0; i < addresses.count; i++)
		if (allowlist_permits(allowlist, &closed, &addresses.items[i]))
			*LIST_ADD(&arena, &permitted) = addresses.items[i];
	if (permitted.count == 0)
		return refuse(allowlist, host, addresses.items, err);
	/* A closed address is open only because it is listed beside the name. */
	for (size_t i = 0; i < permitted.count; i++)
		if (destinations_cover(&closed, &permitted.items[i]) &&
		    destinations_cover(&allowlist->allowed, &permitted.items[i]))
			allowlist_note_use(allowlist, destination_format(&permitted.items[i]).text);
	for (size_t i = 0; i < permitted.count && fd < 0; i++)
		fd = connect_to(&permitted.items[i],
		                i + 1 < permitted.count ? FALLBACK_TIMEOUT_S : CONNECT_TIMEOUT_S,
		                err);
	return fd;
}

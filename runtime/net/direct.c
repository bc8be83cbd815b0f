/* direct.c - applying the allow list to TCP clients that use no proxy. */
#include "net/direct.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <linux/netfilter_ipv4.h>
#include <stdio.h>
#include <string.h>

#include "contract/net.h"
#include "net/rtnetlink.h"
#include "net/ruleset.h"
#include "net/tunnel.h"

#define STAND_INS "127.254.0.0/16"
#define FIRST_STAND_IN 0x7ffe0001U

enum { MAX_NAMES = 16384 };

static const struct range *range_named(struct arena *arena, const char *text)
{
	struct destination *entry = arena_alloc(arena, sizeof(*entry));
	struct error impossible;

	if (destination_parse(text, entry, &impossible) < 0)
		abort();
	return &entry->range;
}

static struct packet_rule divert(const struct range *to, uint16_t port)
{
	return (struct packet_rule){ .peer = to,
		                     .protocol = IPPROTO_TCP,
		                     .port = port,
		                     .action = PACKET_DIVERT,
		                     .divert_to = { .sin_port = htons(DIRECT_PORT),
		                                    .sin_addr.s_addr =
		                                            inet_addr(NET_SERVICE_ADDRESS) } };
}

/* The program keeps its own loopback, except for a port of it that the owner listed. */
int direct_divert(void *allowed, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct destinations *list = allowed;
	const struct range *loopback = range_named(&arena, "127.0.0.0/8");
	struct packet_rules rules = { 0 };

	LIST_ADD(&arena, &rules)->peer = range_named(&arena, NET_SERVICE_ADDRESS);
	*LIST_ADD(&arena, &rules) = divert(range_named(&arena, STAND_INS), 0);
	for (const struct destination *at = list->items; at < list->items + list->count; at++)
		if (at->port && range_holds(loopback, &at->range.base))
			*LIST_ADD(&arena, &rules) = divert(&at->range, at->port);
	LIST_ADD(&arena, &rules)->peer = loopback;
	*LIST_ADD(&arena, &rules) = divert(range_named(&arena, "0.0.0.0/0"), 0);
	if (ruleset_append(CHAIN_NAT, &rules, err) < 0)
		return -1;

	/* A packet meets the NAT rules only if it has a route. */
	for (const struct destination *at = list->items; at < list->items + list->count; at++)
		if (range_is_ipv4(&at->range) && !range_holds(loopback, &at->range.base) &&
		    rtnetlink_add_local_route(&at->range, err) < 0)
			return -1;
	return 0;
}

static bool find_stand_in(struct direct *direct, const char *name, struct in_addr *out)
{
	uint32_t index = 0;

	pthread_mutex_lock(&direct->lock);
	while (index < direct->names.count && strcmp(direct->names.items[index], name) != 0)
		index++;
	if (index == direct->names.count && index < MAX_NAMES)
		strings_add(&direct->arena, &direct->names, arena_text(&direct->arena, name));
	pthread_mutex_unlock(&direct->lock);
	out->s_addr = htonl(FIRST_STAND_IN + index);
	return index < MAX_NAMES;
}

/* No question leaves the host, so a name cannot carry data out. */
size_t direct_answer(void *context, const struct dns_query *query, unsigned char *out)
{
	struct direct *direct = context;
	struct in_addr stand_in;
	struct error ignored;

	if (!query->host.name[0])
		return dns_answer(query, ns_r_nxdomain, NULL, out);
	/* A lookup asks for A and AAAA together, and counts as one denial. */
	if (query->type != ns_t_a)
		return dns_answer(query,
		                  destinations_cover(&direct->allowlist->allowed, &query->host)
		                          ? ns_r_noerror
		                          : ns_r_nxdomain,
		                  NULL, out);
	if (allowlist_check(direct->allowlist, &query->host, &ignored) < 0)
		return dns_answer(query, ns_r_nxdomain, NULL, out);
	if (!direct->diverted || !find_stand_in(direct, query->host.name, &stand_in))
		return dns_answer(query, ns_r_servfail, NULL, out);
	return dns_answer(query, ns_r_noerror, &stand_in, out);
}

static struct destination original_destination(struct direct *direct,
                                               const struct sockaddr_in *address)
{
	struct destination host = { .range = range_of((const struct sockaddr *)address),
		                    .port = ntohs(address->sin_port) };
	uint32_t index = ntohl(address->sin_addr.s_addr) - FIRST_STAND_IN;

	pthread_mutex_lock(&direct->lock);
	if (index < direct->names.count)
		snprintf(host.name, sizeof(host.name), "%s", direct->names.items[index]);
	pthread_mutex_unlock(&direct->lock);
	return host;
}

void direct_serve(void *context, struct client *client)
{
	struct direct *direct = context;
	AUTO_CLOSE int server = -1;
	struct sockaddr_in wanted;
	socklen_t length = sizeof(wanted);
	struct error ignored;

	if (getsockopt(client->fd, IPPROTO_IP, SO_ORIGINAL_DST, &wanted, &length) == 0) {
		const struct destination host = original_destination(direct, &wanted);
		server = allowlist_connect(direct->allowlist, &host, &ignored);
	}
	if (server < 0)
		tunnel_abort(client->fd);
	else
		tunnel_run(client->fd, server, false);
}

/* outbound.c - the outbound network: a firewall, pasta, and a name server. */
#include <linux/rtnetlink.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/channel.h"
#include "base/spawn.h"
#include "base/tie.h"
#include "contract/net.h"
#include "net/closed.h"
#include "net/dns.h"
#include "net/firewall.h"
#include "net/helper.h"
#include "net/netns.h"
#include "net/pasta.h"
#include "net/rtnetlink.h"

enum { RESOLVER_READY = 1, RESOLVER_LOOKUP };
enum { DNS_ANSWER_COUNT_AT = 6 };

static size_t forward_and_tell(void *channel, const struct dns_query *query, unsigned char *out)
{
	size_t size = dns_forward(NULL, query, out);
	bool has_answers = size > DNS_ANSWER_COUNT_AT + 1 &&
	                   (out[DNS_ANSWER_COUNT_AT] || out[DNS_ANSWER_COUNT_AT + 1]);
	struct error ignored;

	if (has_answers && query->host.name[0])
		channel_send(*(const int *)channel, RESOLVER_LOOKUP, query->host.name,
		             strlen(query->host.name), &ignored);
	return size;
}

static int run_resolver(void *dns_fds, int channel, struct error *err)
{
	struct dns_server server = { forward_and_tell, &channel };

	if (dns_start(dns_fds, &server, err) < 0 ||
	    channel_send(channel, RESOLVER_READY, NULL, 0, err) < 0)
		return -1;
	for (;;)
		poll(NULL, 0, -1);
}

static int start_resolver(struct helper *helper, struct error *err)
{
	int fds[2];
	const struct confined_task task = {
		.run = run_resolver, .context = fds, .fds = fds, .fd_count = ARRAY_SIZE(fds)
	};

	if (netns_run(NET_NAMESPACE_FD, dns_listen, fds, err) < 0)
		return -1;

	int result = confine_start(&helper->confinement, &task, &helper->resolver, err);
	close(fds[0]);
	close(fds[1]);
	return result;
}

static int start_firewall(struct helper *helper, struct error *err)
{
	struct packet_rules rules = { 0 };

	helper->changes_fd = rtnetlink_watch(RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR, err);
	closed_add_fixed(&helper->arena, &helper->closed);
	if (helper->changes_fd < 0 || closed_add_own(&helper->arena, &helper->closed, err) < 0)
		return -1;
	firewall_add_open(&helper->arena, &helper->allowlist.open, &rules);
	firewall_add_closed(&helper->arena, helper->closed.items, helper->closed.count, &rules);
	return netns_run(NET_NAMESPACE_FD, firewall_apply, &rules, err);
}

static int start_pasta(struct helper *helper, struct error *err)
{
	tap_close(&helper->tap);
	helper->pasta = pasta_start(NET_NAMESPACE_FD, err);
	return helper->pasta < 0 ? -1 : 0;
}

int outbound_start(struct helper *helper, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };

	helper->tap.ipv6 = pasta_has_ipv6();
	if (pasta_check_installed(err) < 0 || tie_process_group(err) < 0 ||
	    start_resolver(helper, err) < 0 || start_firewall(helper, err) < 0 ||
	    netns_run(NET_NAMESPACE_FD, tap_create, &helper->tap, err) < 0 ||
	    (helper->tap.demand_fd < 0 && start_pasta(helper, err) < 0))
		return -1;
	return channel_expect(helper->resolver.channel, RESOLVER_READY, 0, &ready, err);
}

void outbound_on_demand(struct helper *helper)
{
	struct error err;

	if (!tap_is_needed(&helper->tap) || start_pasta(helper, &err) == 0)
		return;
	allowlist_add_notice(&helper->allowlist, &err);
	netns_run(NET_NAMESPACE_FD, tap_stop_waiting, &helper->tap, &err);
}

/* A container may outlast the host's addresses: a new lease, a VPN, a temporary IPv6 address. */
int outbound_update(struct helper *helper, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations *closed = &helper->closed;
	struct packet_rules rules = { 0 };
	size_t known = closed->count;

	while (recv(helper->changes_fd, NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
		continue;
	if (closed_add_own(&helper->arena, closed, err) < 0)
		return -1;
	firewall_add_closed(&arena, closed->items + known, closed->count - known, &rules);
	return rules.count ? netns_run(NET_NAMESPACE_FD, firewall_apply, &rules, err) : 0;
}

int outbound_hear_lookup(struct helper *helper, struct error *err)
{
	AUTO_MESSAGE struct message lookup = { 0 };

	if (channel_expect(helper->resolver.channel, RESOLVER_LOOKUP, 0, &lookup, err) < 0)
		return -1;
	if (lookup.body.size)
		allowlist_note_use(&helper->allowlist, lookup.body.data);
	return 0;
}

void outbound_stop(struct helper *helper)
{
	struct error ignored;

	confine_kill(&helper->resolver);
	if (helper->pasta > 0 && kill(helper->pasta, SIGKILL) == 0)
		spawn_wait(helper->pasta, "pasta", &ignored);
}

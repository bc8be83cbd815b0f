/* outbound.c - the outbound network: a firewall, pasta, and a name server. */
#include <linux/rtnetlink.h>
#include <poll.h>
#include <signal.h>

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

static int watch_addresses(struct error *err)
{
	const struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
		                            .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&groups, sizeof(groups)) < 0)
		return error_errno(err, "watch this host's addresses");
	return take_fd(&fd);
}

enum { RESOLVER_READY = 1 };

struct setup {
	struct packet_rules rules;
	int dns_fds[2];
};

static int set_up_inside(void *context, struct error *err)
{
	struct setup *setup = context;

	if (pasta_make_device(NULL, err) < 0 || firewall_apply(&setup->rules, err) < 0)
		return -1;
	return dns_listen(setup->dns_fds, err);
}

static int run_resolver(void *dns_fds, int channel, struct error *err)
{
	static struct dns_server server = { dns_forward, NULL };

	if (dns_start(dns_fds, &server, err) < 0 ||
	    channel_send(channel, RESOLVER_READY, NULL, 0, err) < 0)
		return -1;
	for (;;)
		poll(NULL, 0, -1);
}

static int start_resolver(struct helper *helper, int dns_fds[2], struct error *err)
{
	const struct confined_task task = {
		.run = run_resolver, .context = dns_fds, .fds = dns_fds, .fd_count = 2
	};
	int result = confine_start(&helper->confinement, &task, &helper->resolver, err);

	close(dns_fds[0]);
	close(dns_fds[1]);
	return result;
}

int outbound_start(struct helper *helper, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	struct setup setup = { 0 };

	helper->changes_fd = watch_addresses(err);
	closed_add_fixed(&helper->arena, &helper->closed);
	if (helper->changes_fd < 0 || closed_add_own(&helper->arena, &helper->closed, err) < 0)
		return -1;
	firewall_add_open(&helper->arena, &helper->allowlist.open, &setup.rules);
	firewall_add_closed(&helper->arena, helper->closed.items, helper->closed.count,
	                    &setup.rules);
	if (tie_process_group(err) < 0 ||
	    netns_run(NET_NAMESPACE_FD, set_up_inside, &setup, err) < 0 ||
	    start_resolver(helper, setup.dns_fds, err) < 0)
		return -1;
	helper->pasta = pasta_start(NET_NAMESPACE_FD, err);
	if (helper->pasta < 0)
		return -1;
	return channel_expect(helper->resolver.channel, RESOLVER_READY, 0, &ready, err);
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

void outbound_stop(struct helper *helper)
{
	struct error ignored;

	confine_kill(&helper->resolver);
	if (helper->pasta > 0 && kill(helper->pasta, SIGKILL) == 0)
		spawn_wait(helper->pasta, "pasta", &ignored);
}

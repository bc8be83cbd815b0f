/* loopback.c - the sandbox's own network. */
#include "jail/setup/loopback.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <stdalign.h>

#include "base/file.h"

enum { LOOPBACK_INDEX = 1 };

static int raise_link(struct mnl_socket *link)
{
	alignas(struct nlmsghdr) char packet[512] = { 0 };
	struct nlmsghdr *header = mnl_nlmsg_put_header(packet);
	struct ifinfomsg *change = mnl_nlmsg_put_extra_header(header, sizeof(*change));

	header->nlmsg_type = RTM_NEWLINK;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	change->ifi_index = LOOPBACK_INDEX;
	change->ifi_flags = change->ifi_change = IFF_UP;
	if (mnl_socket_sendto(link, header, header->nlmsg_len) < 0)
		return -1;
	ssize_t size = mnl_socket_recvfrom(link, packet, sizeof(packet));
	return size < 0 ? -1 : mnl_cb_run(packet, (size_t)size, 0, 0, NULL, NULL);
}

int loopback_create(struct jail *jail, struct error *err)
{
	if (jail->spec->host_network)
		return 0;
	if (unshare(CLONE_NEWNET) < 0) {
		error_errno(err, "create a network namespace");
		return error_remedy(err, "run `tuckbox doctor`");
	}
	struct mnl_socket *link = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	int status = !link || raise_link(link) < 0 ? error_errno(err, "bring up loopback") : 0;
	if (link)
		mnl_socket_close(link);

	/* No port is shared, so none is privileged. A container's /proc/sys is read-only. */
	struct error ignored;
	file_poke(jail->host_proc_fd, "sys/net/ipv4/ip_unprivileged_port_start", &ignored, "0");
	return status;
}

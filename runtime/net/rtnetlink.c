/* rtnetlink.c - setting links, addresses and routes through libmnl. */
#include "net/rtnetlink.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

enum { LOOPBACK_INDEX = 1 };

union request {
	struct nlmsghdr message;
	char bytes[512];
};

static struct nlmsghdr *start_request(union request *request, uint16_t type, const void *header,
                                      size_t size)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(memset(request, 0, sizeof(*request)));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE;
	memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
	return message;
}

static int send_request(struct nlmsghdr *message, const char *action, struct error *err)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	union request answer;
	ssize_t got = -1;

	if (fd >= 0 && send(fd, message, message->nlmsg_len, 0) > 0)
		got = recv(fd, &answer, sizeof(answer), 0);
	if (got < 0 || mnl_cb_run(&answer, (size_t)got, 0, 0, NULL, NULL) < 0)
		return error_errno(err, "%s in the sandbox", action);
	return 0;
}

static uint8_t family_of(const struct range *range)
{
	return range_is_ipv4(range) ? AF_INET : AF_INET6;
}

static uint8_t prefix_of(const struct range *range)
{
	return (uint8_t)(range->bits - (range_is_ipv4(range) ? IPV4_PREFIX_BITS : 0));
}

static void put_address(struct nlmsghdr *message, uint16_t type, const struct range *range)
{
	const size_t start = range_is_ipv4(range) ? IPV4_PREFIX_BITS / 8 : 0;

	mnl_attr_put(message, type, sizeof(range->base) - start, range->base.s6_addr + start);
}

int rtnetlink_set_up(unsigned device, uint32_t mtu, struct error *err)
{
	const struct ifinfomsg link = { .ifi_index = (int)device,
		                        .ifi_flags = IFF_UP,
		                        .ifi_change = IFF_UP };
	union request request;
	struct nlmsghdr *message = start_request(&request, RTM_SETLINK, &link, sizeof(link));

	mnl_attr_put_u32(message, IFLA_MTU, mtu);
	return send_request(message, "bring up a device", err);
}

int rtnetlink_add_address(unsigned device, const struct range *range, struct error *err)
{
	const struct ifaddrmsg address = { .ifa_family = family_of(range),
		                           .ifa_prefixlen = prefix_of(range),
		                           .ifa_flags = range_is_ipv4(range) ? 0 : IFA_F_NODAD,
		                           .ifa_index = device };
	union request request;
	struct nlmsghdr *message = start_request(&request, RTM_NEWADDR, &address, sizeof(address));

	put_address(message, IFA_LOCAL, range);
	return send_request(message, "add an address", err);
}

int rtnetlink_add_default_route(unsigned device, const struct range *gateway, struct error *err)
{
	const struct rtmsg route = { .rtm_family = family_of(gateway),
		                     .rtm_table = RT_TABLE_MAIN,
		                     .rtm_protocol = RTPROT_BOOT,
		                     .rtm_type = RTN_UNICAST };
	union request request;
	struct nlmsghdr *message = start_request(&request, RTM_NEWROUTE, &route, sizeof(route));

	put_address(message, RTA_GATEWAY, gateway);
	mnl_attr_put_u32(message, RTA_OIF, device);
	return send_request(message, "add a route", err);
}

int rtnetlink_add_local_route(const struct range *range, struct error *err)
{
	const struct rtmsg route = { .rtm_family = AF_INET,
		                     .rtm_dst_len = prefix_of(range),
		                     .rtm_table = RT_TABLE_LOCAL,
		                     .rtm_scope = RT_SCOPE_HOST,
		                     .rtm_type = RTN_LOCAL };
	union request request;
	struct nlmsghdr *message = start_request(&request, RTM_NEWROUTE, &route, sizeof(route));

	put_address(message, RTA_DST, range);
	mnl_attr_put_u32(message, RTA_OIF, LOOPBACK_INDEX);
	mnl_attr_put_u32(message, RTA_PREFSRC, htonl(INADDR_LOOPBACK));
	return send_request(message, "add a route", err);
}

int rtnetlink_watch(uint32_t groups, struct error *err)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };
	AUTO_CLOSE int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return error_errno(err, "watch for changes of the network");
	return take_fd(&fd);
}

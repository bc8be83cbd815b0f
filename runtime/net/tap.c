/* tap.c - making and configuring the eth0 of an outbound sandbox. */
#include "net/tap.h"

#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "net/rtnetlink.h"

enum { MTU = 65520 };

/* The device outlives its descriptors and goes with the namespace, in the background. Otherwise the
 * last close would wait some 30 ms for the kernel to take it down. */
static int open_device(struct error *err)
{
	struct ifreq request = { .ifr_name = TAP_NAME, .ifr_flags = IFF_TAP | IFF_NO_PI };
	AUTO_CLOSE int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	if (fd >= 0 && ioctl(fd, TUNSETIFF, &request) == 0 && ioctl(fd, TUNSETPERSIST, 1) == 0)
		return take_fd(&fd);
	error_errno(err, "outbound needs /dev/net/tun");
	return error_remedy(err, "as root, run `modprobe tun; chmod 666 /dev/net/tun`, or use "
	                         "--net allow:HOST or no network");
}

static int add_address(unsigned device, const char *address, unsigned bits, const char *gateway,
                       struct error *err)
{
	struct destination own, router;

	if (destination_parse(address, &own, err) < 0 ||
	    destination_parse(gateway, &router, err) < 0)
		return -1;
	own.range.bits = bits;
	if (rtnetlink_add_address(device, &own.range, err) < 0)
		return -1;
	return rtnetlink_add_default_route(device, &router.range, err);
}

static int set_neighbour_sysctl(const struct tap *tap, const char *name, unsigned value,
                                struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (int version = 4; version <= (tap->ipv6 ? 6 : 4); version += 2)
		if (file_poke(AT_FDCWD,
		              arena_format(&arena, "/proc/sys/net/ipv%d/neigh/" TAP_NAME "/%s",
		                           version, name),
		              err, "%u", value) < 0)
			return -1;
	return 0;
}

/* Fails before Linux 5.16, and where /proc/sys is read-only. */
static int make_packets_wait(const struct tap *tap, struct error *err)
{
	static const struct {
		const char *name;
		unsigned value;
	} settings[] = {
		{ "app_solicit", 1 }, /* the first request goes to netlink */
		{ "retrans_time_ms", 10 },
		{ "mcast_solicit", 3000 },
		{ "unres_qlen_bytes", 4 << 20 },
	};

	/* The carrier is off between tap_close and pasta's start, which would drop the packets. */
	if (file_poke(AT_FDCWD, "/proc/sys/net/ipv4/conf/all/arp_evict_nocarrier", err, "0") < 0 ||
	    (tap->ipv6 && file_poke(AT_FDCWD, "/proc/sys/net/ipv6/conf/all/ndisc_evict_nocarrier",
	                            err, "0") < 0))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (set_neighbour_sysctl(tap, settings[i].name, settings[i].value, err) < 0)
			return -1;
	return rtnetlink_watch(RTMGRP_NEIGH, err);
}

int tap_create(void *context, struct error *err)
{
	struct tap *tap = context;
	struct error unsupported;

	tap->fd = open_device(err);
	if (tap->fd < 0)
		return -1;
	tap->demand_fd = make_packets_wait(tap, &unsupported);

	const unsigned device = if_nametoindex(TAP_NAME);
	if (rtnetlink_set_up(device, MTU, err) < 0 ||
	    add_address(device, TAP_IPV4, IPV4_PREFIX_BITS + TAP_IPV4_PREFIX, TAP_IPV4_GATEWAY,
	                err) < 0)
		return -1;
	return tap->ipv6 ? add_address(device, TAP_IPV6, TAP_IPV6_PREFIX, TAP_IPV6_GATEWAY, err)
	                 : 0;
}

int tap_stop_waiting(void *context, struct error *err)
{
	return set_neighbour_sysctl(context, "mcast_solicit", 0, err);
}

bool tap_is_needed(const struct tap *tap)
{
	struct nlmsghdr header;

	while (recv(tap->demand_fd, &header, sizeof(header), 0) == sizeof(header))
		if (header.nlmsg_type == RTM_GETNEIGH)
			return true;
	return errno == ENOBUFS;
}

void tap_close(struct tap *tap)
{
	close_slot(&tap->fd);
	close_slot(&tap->demand_fd);
}

/* pasta.c - starting pasta, which turns a sandbox's packets into sockets of the host. */
#include "net/pasta.h"

#include <ifaddrs.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/file.h"
#include "base/spawn.h"

#define DEVICE "eth0"

enum { START_TIMEOUT_MS = 30000 };

/* Nothing is forwarded in either direction, and no address stands for the host. The addresses are
 * fixed and in closed ranges, so the sandbox learns none of the host's and needs no route of it. */
static const char fixed_options[] =
	"pasta --foreground --quiet --stderr --pid /proc/self/fd/1 --no-netns-quit "
	"--no-map-gw -t none -u none -T none -U none --no-dhcp --no-dhcpv6 --no-ra "
	"--config-net --ns-ifname " DEVICE " --mac-addr 02:74:75:63:6b:01 "
	"--address 192.0.0.2 --netmask 29 --gateway 192.0.0.1";
static const char ipv6_options[] = "--address fd74:7563:6b00::2 --gateway fe80::1";

/* A device that outlives pasta goes with the namespace, in the background. Otherwise pasta's exit
 * would wait some 30 ms for the kernel to take it down. */
int pasta_make_device(void *unused, struct error *err)
{
	struct ifreq request = { .ifr_name = DEVICE, .ifr_flags = IFF_TAP | IFF_NO_PI };
	AUTO_CLOSE int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	(void)unused;
	if (fd >= 0 && ioctl(fd, TUNSETIFF, &request) == 0 && ioctl(fd, TUNSETPERSIST, 1) == 0)
		return 0;
	error_errno(err, "outbound needs /dev/net/tun");
	return error_remedy(err, "as root, run `modprobe tun; chmod 666 /dev/net/tun`, or use "
	                         "--net allow:HOST or no network");
}

/* pasta enables IPv6 only if its template interface has a link-local address. Returns NULL if the
 * host has none, or has no other IPv6 address to send from. */
static const char *find_ipv6_interface(struct arena *arena)
{
	const char *name = NULL;
	bool routable = false;
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return NULL;
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET6)
			continue;
		const struct in6_addr *address = &((struct sockaddr_in6 *)one->ifa_addr)->sin6_addr;
		if (IN6_IS_ADDR_LINKLOCAL(address))
			name = name ? name : arena_text(arena, one->ifa_name);
		else if (!IN6_IS_ADDR_LOOPBACK(address))
			routable = true;
	}
	freeifaddrs(all);
	return routable ? name : NULL;
}

/* pasta takes the namespace as a path, and may close every descriptor above 2 before it opens that.
 */
static struct strings make_command(struct arena *arena)
{
	const char *interface = find_ipv6_interface(arena);
	struct strings argv = { 0 };

	strings_split(arena, &argv, fixed_options, " ");
	strings_split(arena, &argv, interface ? ipv6_options : "--ipv4-only", " ");
	strings_add(arena, &argv, "--interface");
	strings_add(arena, &argv, interface ? interface : "lo");
	/* As `nobody`, which it would become, it could not enter the sandbox's network. */
	if (geteuid() == 0)
		strings_split(arena, &argv, "--runas 0", " ");
	strings_split(arena, &argv, "--netns-only --netns /proc/self/fd/0", " ");
	return argv;
}

static int explain_failure(pid_t pid, int log_fd, struct error *err)
{
	char log[4096] = "";
	const char *reason = "it gave no reason";
	char *rest = log;

	kill(pid, SIGKILL);
	spawn_wait(pid, "pasta", err);
	if (pread(log_fd, log, sizeof(log) - 1, 0) < 0)
		return error_errno(err, "pasta failed");
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (line[0] && !strstr(line, "syslog"))
			reason = line;
	return error_set(err, ERROR_SYSTEM,
	                 "pasta failed: %s; use --net allow:HOST, which does not need it", reason);
}

pid_t pasta_start(int namespace_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int log_fd = memfd_create("pasta", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	char text[32];
	int ends[2];

	/* Just after boot, pasta fails with EINTR if it has to wait for entropy itself. */
	if (getrandom(text, 1, 0) < 0)
		return error_errno(err, "wait for entropy");
	/* The log cannot grow, whatever the program makes pasta complain of. */
	if (log_fd < 0 || ftruncate(log_fd, 4096) < 0 ||
	    fcntl(log_fd, F_ADD_SEALS, F_SEAL_GROW) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "prepare to start pasta");

	AUTO_CLOSE int ready = ends[0];
	const int fds[] = { namespace_fd, ends[1], log_fd };
	pid_t pid = spawn_start(&(struct spawn){ .argv = make_command(&arena).items,
	                                         .fds = fds,
	                                         .fd_count = ARRAY_SIZE(fds) },
	                        err);
	close(ends[1]);
	if (pid < 0)
		return error_remedy(err, "install the package passt, or use --net allow:HOST");
	/* It writes its pid when all is set up. */
	if (poll(&(struct pollfd){ .fd = ready, .events = POLLIN }, 1, START_TIMEOUT_MS) < 1 ||
	    read(ready, text, sizeof(text)) < 1)
		return explain_failure(pid, log_fd, err);
	return pid;
}

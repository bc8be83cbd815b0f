/* pasta.c - starting pasta, which turns a sandbox's packets into sockets of the host. */
#include "net/pasta.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/file.h"
#include "base/spawn.h"
#include "net/tap.h"

enum { START_TIMEOUT_MS = 30000 };

/* Nothing is forwarded in either direction, and no address stands for the host. */
static const char fixed_options[] =
	"pasta --foreground --quiet --stderr --pid /proc/self/fd/1 --no-netns-quit "
	"--no-map-gw -t none -u none -T none -U none --no-dhcp --no-dhcpv6 --no-ra "
	"--ns-ifname " TAP_NAME " --mac-addr 02:74:75:63:6b:01 "
	"--address " TAP_IPV4 " --gateway " TAP_IPV4_GATEWAY;
static const char ipv6_options[] = "--address " TAP_IPV6 " --gateway " TAP_IPV6_GATEWAY;

int pasta_check_installed(struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings dirs = { 0 };

	strings_split(&arena, &dirs, getenv("PATH") ?: "/bin:/usr/bin", ":");
	for (size_t i = 0; i < dirs.count; i++)
		if (access(arena_format(&arena, "%s/pasta", dirs.items[i]), X_OK) == 0)
			return 0;
	return error_set(
		err, ERROR_UNSUPPORTED,
		"outbound needs pasta; install the package passt, or use --net allow:HOST");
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

bool pasta_has_ipv6(void)
{
	AUTO_ARENA struct arena arena = { 0 };

	return find_ipv6_interface(&arena) != NULL;
}

/* pasta takes the namespace as a path, and may close every descriptor above 2 before it opens that.
 */
static struct strings make_command(struct arena *arena)
{
	const char *interface = find_ipv6_interface(arena);
	struct strings argv = { 0 };

	strings_split(arena, &argv, fixed_options, " ");
	strings_split(arena, &argv, interface ? ipv6_options : "--ipv4-only", " ");
	strings_add(arena, &argv, arena_format(arena, "--netmask=%d", TAP_IPV4_PREFIX));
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
		return -1;
	/* It writes its pid when all is set up. */
	if (poll(&(struct pollfd){ .fd = ready, .events = POLLIN }, 1, START_TIMEOUT_MS) < 1 ||
	    read(ready, text, sizeof(text)) < 1)
		return explain_failure(pid, log_fd, err);
	return pid;
}

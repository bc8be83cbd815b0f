/* doctor.c - trying what each network needs, in a namespace that is connected to nothing. */
#include "net/doctor.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/userns.h"
#include "net/closed.h"
#include "net/direct.h"
#include "net/firewall.h"
#include "net/netns.h"
#include "net/pasta.h"
#include "net/tap.h"

static int make_namespace(void *context, struct error *err)
{
	int *fd = context;

	*fd = unshare(CLONE_NEWNET) < 0 ? -1
	                                : open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? error_errno(err, "create a network namespace") : 0;
}

static int try_direct(int namespace_fd, struct error *err)
{
	if (netns_run(namespace_fd, direct_divert, &(struct destinations){ 0 }, err) == 0)
		return 0;
	error_wrap(err, "only clients that use $https_proxy work");
	return error_remedy(err, "as root, run `modprobe -a nft_chain_nat nft_nat`");
}

static int try_outbound(int namespace_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations closed = { 0 };
	struct packet_rules rules = { 0 };
	struct tap tap = { pasta_has_ipv6(), -1, -1 };

	closed_add_fixed(&arena, &closed);
	firewall_add_closed(&arena, closed.items, closed.count, &rules);
	if (pasta_check_installed(err) < 0 || netns_run(namespace_fd, tap_create, &tap, err) < 0 ||
	    netns_run(namespace_fd, firewall_apply, &rules, err) < 0)
		return -1;
	tap_close(&tap);

	pid_t pasta = pasta_start(namespace_fd, err);
	if (pasta < 0)
		return -1;
	kill(pasta, SIGKILL);
	spawn_wait(pasta, "pasta", err);
	return 0;
}

static const struct check {
	const char *name, *finding;
	int (*run)(int namespace_fd, struct error *err);
} checks[] = {
	{ "network allow", "works for any TCP client", try_direct },
	{ "network outbound", "pasta, /dev/net/tun and nftables work", try_outbound },
};

static int run_check(const struct check *check, struct error *err)
{
	AUTO_CLOSE int namespace_fd = -1;

	if ((geteuid() != 0 && userns_enter(AT_FDCWD, 0, 0, err) < 0) ||
	    netns_run(-1, make_namespace, &namespace_fd, err) < 0)
		return -1;
	return check->run(namespace_fd, err);
}

void doctor_print(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct error err;

		if (run_check(&checks[i], &err) == 0) {
			printf("ok\t%s\t%s\t\n", checks[i].name, checks[i].finding);
			continue;
		}
		const char *remedy = strstr(err.text, "; ");
		printf("warn\t%s\t%.*s\t%s\n", checks[i].name,
		       remedy ? (int)(remedy - err.text) : (int)sizeof(err.text), err.text,
		       remedy ? remedy + 2 : "");
	}
}

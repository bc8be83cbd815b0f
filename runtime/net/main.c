/* main.c - tuckbox-net, which serves one sandbox's network from outside. See contract/net.h. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/channel.h"
#include "base/units.h"
#include "contract/net.h"
#include "net/doctor.h"
#include "net/helper.h"
#include "net/netns.h"

static int start(struct helper *helper, int argc, char **argv, struct error *err)
{
	bool allow = argc == 5 && strcmp(argv[1], "allow") == 0;
	uint64_t root_uid;

	if (!allow && (argc != 4 || strcmp(argv[1], "outbound") != 0)) {
		fputs(NET_PROGRAM " is started by tuckbox; see tuckbox-network(7)\n", stderr);
		return error_set(err, ERROR_INVALID, NET_PROGRAM " was given unknown arguments");
	}
	if (units_parse(UNIT_COUNT, argv[2], &root_uid, err) < 0 ||
	    destinations_parse(&helper->arena, argv[3], &helper->allowlist.open, err) < 0 ||
	    (allow &&
	     destinations_parse(&helper->arena, argv[4], &helper->allowlist.allowed, err) < 0))
		return -1;
	helper->confinement = (struct confinement){ .uid = (uid_t)root_uid,
		                                    .gid = (gid_t)root_uid,
		                                    .allowed = CONFINE_THREADS | CONFINE_NETWORK };
	if (netns_join_owner(NET_OWNER_FD, err) < 0)
		return -1;
	close(NET_OWNER_FD);
	return allow ? proxy_start(helper, err) : outbound_start(helper, err);
}

static void tell_hosts(struct helper *helper, int channel)
{
	AUTO_BUFFER struct buffer hosts = { 0 };
	struct error ignored;

	allowlist_list_used(&helper->allowlist, &hosts);
	/* Packets have left, to addresses that no name led to. */
	if (!hosts.size && helper->pasta > 0)
		buffer_add_text(&hosts, NET_HOSTS_UNKNOWN);
	channel_send(channel, NET_HOSTS, hosts.data, hosts.size, &ignored);
}

static int answer_caller(struct helper *helper, struct error *err)
{
	AUTO_MESSAGE struct message request = { 0 };

	if (channel_receive(NET_CHANNEL_FD, &request, err) < 0 || !request.fd_count)
		return -1;
	if (request.type == NET_ASK_HOSTS) {
		tell_hosts(helper, request.fds[0]);
		return 0;
	}

	const struct result report = allowlist_take_report(&helper->allowlist);
	channel_send(request.fds[0], NET_DENIALS, &report, sizeof(report), err);
	return 0;
}

/* Returns when the callers have gone, or when the firewall cannot be updated. */
static void serve(struct helper *helper)
{
	int lookups_fd = helper->resolver.pid > 0 ? helper->resolver.channel : -1;
	struct error err;

	if (channel_send(NET_CHANNEL_FD, NET_READY, NULL, 0, &err) < 0)
		return;
	for (;;) {
		struct pollfd waits[] = { { helper->changes_fd, POLLIN, 0 },
			                  { helper->tap.demand_fd, POLLIN, 0 },
			                  { NET_CHANNEL_FD, POLLIN, 0 },
			                  { lookups_fd, POLLIN, 0 } };

		if (TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1)) < 0 ||
		    (waits[0].revents && outbound_update(helper, &err) < 0))
			return;
		if (waits[1].revents)
			outbound_on_demand(helper);
		if (waits[3].revents && outbound_hear_lookup(helper, &err) < 0)
			lookups_fd = -1;
		if (waits[2].revents && answer_caller(helper, &err) < 0)
			return;
	}
}

int main(int argc, char **argv)
{
	static struct helper helper = { .allowlist.lock = PTHREAD_MUTEX_INITIALIZER,
		                        .changes_fd = -1,
		                        .tap = { .fd = -1, .demand_fd = -1 } };
	struct error err;

	if (argc == 2 && strcmp(argv[1], "doctor") == 0) {
		doctor_print();
		return 0;
	}
	signal(SIGPIPE, SIG_IGN);

	bool started = start(&helper, argc, argv, &err) == 0;
	if (started)
		serve(&helper);
	else
		channel_send_error(NET_CHANNEL_FD, &err);
	outbound_stop(&helper);
	_exit(!started); /* with no handlers, since other threads may be at work */
}

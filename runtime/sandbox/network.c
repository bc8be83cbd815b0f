/* network.c - the caller's side of a sandbox's network. */
#include "sandbox/network.h"

#include <string.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/spawn.h"
#include "contract/net.h"
#include "settings/destination.h"

#define ALLOW "allow:"

enum { START_TIMEOUT_MS = 10000, REPORT_TIMEOUT_MS = 5000, EXIT_TIMEOUT_MS = 3000 };

static const char *const mode_names[] = {
	[NET_NONE] = "none",
	[NET_ALLOW] = "allow",
	[NET_OUTBOUND] = "outbound",
	[NET_HOST] = "host",
};

static int parse(struct arena *arena, const char *net, enum network_mode *mode,
                 struct destinations *list, struct error *err)
{
	*mode = NET_ALLOW;
	if (strncmp(net, ALLOW, strlen(ALLOW)) == 0) {
		if (destinations_parse(arena, net + strlen(ALLOW), list, err) < 0)
			return error_wrap(err, "network allow list");
		return 0;
	}
	for (*mode = NET_NONE; *mode <= NET_HOST; ++*mode)
		if (*mode != NET_ALLOW && strcmp(net, mode_names[*mode]) == 0)
			return 0;
	return error_set(
		err, ERROR_INVALID,
		"unknown network '%.300s'; use none, allow:HOST[,HOST...], outbound or host", net);
}

int network_parse(const char *net, enum network_mode *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations list = { 0 };

	return parse(&arena, net, out, &list, err);
}

int network_check_foreign(const char *net, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations list = { 0 };
	enum network_mode mode;

	if (parse(&arena, net, &mode, &list, err) < 0)
		return -1;
	if (mode == NET_HOST)
		return error_set(err, ERROR_REFUSED,
		                 "a request cannot use the host's network; use allow:HOST");
	for (size_t i = 0; i < list.count; i++)
		if (!list.items[i].name[0])
			return error_set(err, ERROR_REFUSED,
			                 "only the owner can list an address; list a host name");
	return 0;
}

/* The helper reads what the program sends, so it gets none of the caller's variables but PATH. */
static pid_t start_helper(const struct settings *settings, enum network_mode mode, const char *net,
                          const int fds[NET_NAMESPACE_FD + 1], struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer open = { 0 };
	const char *path = getenv("PATH");

	buffer_add_text(&open, "");
	for (size_t i = 0; i < settings->network.open.count; i++)
		buffer_format(&open, "%s,", settings->network.open.items[i]);

	const char *argv[] = { spawn_sibling(&arena, NET_PROGRAM),
		               mode_names[mode],
		               arena_format(&arena, "%u", (unsigned)settings->pool.root_uid),
		               open.data,
		               mode == NET_ALLOW ? net + strlen(ALLOW) : NULL,
		               NULL };
	const char *env[] = { path ? arena_format(&arena, "PATH=%s", path) : NULL, NULL };
	return spawn_start(&(struct spawn){ .argv = argv,
	                                    .env = env,
	                                    .fds = fds,
	                                    .fd_count = NET_NAMESPACE_FD + 1,
	                                    .dir = "/",
	                                    .new_session = true },
	                   err);
}

static int connect_helper(const struct settings *settings, enum network_mode mode, const char *net,
                          const struct sandbox *sandbox, struct network *out, struct error *err)
{
	AUTO_CLOSE int owner = sandbox_owner(sandbox, err);
	AUTO_CLOSE int namespace = owner < 0 ? -1 : sandbox_network(sandbox, err);
	int ends[2];

	if (namespace < 0 || channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int helper_end = ends[1];
	out->channel = ends[0];
	out->helper = start_helper(settings, mode, net,
	                           (const int[]){ -1, -1, -1, helper_end, owner, namespace }, err);
	return out->helper < 0 ? -1 : 0;
}

static int await_helper(const struct network *network, int fd, int timeout_ms, struct error *err)
{
	if (!spawn_await_answer(network->helper, fd, timeout_ms))
		return error_set(err, ERROR_SYSTEM, NET_PROGRAM " does not answer");
	return 0;
}

int network_start(const struct settings *settings, const char *net, const struct sandbox *sandbox,
                  struct network *out, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	enum network_mode mode;

	*out = NETWORK_NONE;
	if (network_parse(net, &mode, err) < 0)
		return -1;
	if (mode == NET_NONE || mode == NET_HOST)
		return 0;
	if (connect_helper(settings, mode, net, sandbox, out, err) == 0 &&
	    await_helper(out, out->channel, START_TIMEOUT_MS, err) == 0 &&
	    channel_expect(out->channel, NET_READY, 0, &ready, err) == 0)
		return 0;
	network_close(out);
	return error_wrap(err, "start the network");
}

static int ask_helper(const struct network *network, uint32_t question, uint32_t answer,
                      struct message *out, struct error *err)
{
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int reply = ends[0];
	channel_send_fds(network->channel, question, NULL, 0, &ends[1], 1, err);
	close(ends[1]);
	if (await_helper(network, reply, REPORT_TIMEOUT_MS, err) < 0)
		return -1;
	return channel_expect(reply, answer, 0, out, err);
}

int network_used_hosts(const struct network *network, struct buffer *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (network->channel >= 0 &&
	    ask_helper(network, NET_ASK_HOSTS, NET_HOSTS, &answer, err) < 0)
		return -1;
	buffer_add(out, answer.body.data, answer.body.size);
	return 0;
}

void network_report(const struct network *network, struct result *result)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct result report;
	struct error ignored;

	if (network->channel < 0 ||
	    ask_helper(network, NET_ASK_DENIALS, NET_DENIALS, &answer, &ignored) < 0 ||
	    message_read(&answer, &report, sizeof(report), &ignored) < 0)
		return;
	for (uint32_t i = 0; i < report.denial_count && i < RESULT_MAX_DENIALS; i++) {
		struct denial *denial = &report.denials[i];
		denial->kind = DENIED_HOST;
		denial->name[sizeof(denial->name) - 1] = '\0';
		denial->allow[sizeof(denial->allow) - 1] = '\0';
		result_deny(result, denial);
	}
	notices_merge(&result->notices, &report.notices);
}

void network_close(struct network *network)
{
	struct error ignored;

	if (network->helper > 0) {
		shutdown(network->channel, SHUT_RDWR);
		spawn_wait_within(network->helper, NET_PROGRAM, EXIT_TIMEOUT_MS, &ignored);
	}
	close_slot(&network->channel);
	network->helper = 0;
}

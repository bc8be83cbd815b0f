/* route_run.c - a run at a remote provider, which tuckbox-remote talks to. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "engine/call.h"
#include "engine/route.h"
#include "engine/route_pack.h"
#include "engine/workspace.h"

struct remote {
	const struct run *run;
	struct transfer *transfer;
	int channel;
};

static pid_t start_helper(const struct provider *provider, struct call *call, int *channel,
                          struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct provider copy = *provider;
	struct wire wire = wire_writer(&bytes);
	int ends[2];

	wire_provider(&wire, &copy);
	wire_call(&wire, call);
	AUTO_CLOSE int call_fd = call_store(&bytes, err);
	if (call_fd < 0 || channel_pair(ends, err) < 0)
		return -1;
	*channel = ends[0];

	AUTO_CLOSE int far_end = ends[1];
	const char *argv[] = { spawn_sibling(&arena, "tuckbox-remote"), NULL };
	const int fds[] = { call_fd, -1, -1, [CALL_CHANNEL_FD] = far_end };
	const struct spawn spawn = {
		.argv = argv, .fds = fds, .fd_count = ARRAY_SIZE(fds), .new_session = true
	};
	pid_t pid = spawn_start(&spawn, err);
	if (pid < 0 && err->errnum == ENOENT)
		error_remedy(err, "a minimal build reaches no remote provider");
	return pid;
}

/* No signal reaches a program at another server, so one that would end it cancels the run. */
static bool is_ending_signal(int signal_fd)
{
	struct signalfd_siginfo info;

	return read(signal_fd, &info, sizeof(info)) == sizeof(info) &&
	       (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGHUP ||
	        info.ssi_signo == SIGQUIT);
}

/* Returns false if the run is cancelled first. */
static bool await_message(const struct remote *remote)
{
	const struct streams *streams = &remote->run->streams;
	struct pollfd awaited[] = { { remote->channel, POLLIN, 0 },
		                    { streams->cancel_fd, streams->cancel_events, 0 },
		                    { streams->signal_fd, POLLIN, 0 } };

	while (!awaited[0].revents) {
		if (poll(awaited, ARRAY_SIZE(awaited), -1) < 0)
			continue;
		if (awaited[1].revents ||
		    (awaited[2].revents && is_ending_signal(streams->signal_fd)))
			return false;
	}
	return true;
}

static int take_files(struct transfer *transfer, int fd, struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (file_read_fd(fd, SIZE_MAX / 2, &bytes, err) < 0)
		return -1;
	struct wire wire = wire_reader(transfer->arena, &bytes);
	wire_collected(&wire, transfer);
	return wire_finish(&wire, err);
}

static int follow_helper(const struct remote *remote, struct result *out, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };
	uint64_t began_us = clock_now_us();

	while (await_message(remote)) {
		if (channel_receive(remote->channel, &message, err) < 0)
			return -1;
		if (message.type == CALL_RESULT)
			return message_read(&message, out, sizeof(*out), err);
		if (message.type == CALL_FILES) {
			if (take_files(remote->transfer, message.fds[0], err) < 0)
				return -1;
		} else if (streams_write(&remote->run->streams, message.type == CALL_STDERR,
		                         message.body.data, message.body.size) < 0) {
			break;
		}
	}
	*out = (struct result){ .duration_us = clock_now_us() - began_us };
	result_end_by(out, STATUS_CANCELLED);
	return 0;
}

static int write_out(int out_fd, const struct transfer *transfer, struct merge *merge,
                     struct error *err)
{
	if (transfer_put(out_fd, &transfer->out, merge, err) < 0 ||
	    route_check_whole(transfer, err) < 0)
		return error_wrap(err, "the program has run, but --out is incomplete");
	return 0;
}

static int send_call(struct remote *remote, const struct provider *provider, struct call *call,
                     struct result *out, struct error *err)
{
	const struct run *run = remote->run;
	struct error ignored;

	if (run->starting && run->starting(run->starting_context, err) < 0)
		return -1;
	pid_t pid = start_helper(provider, call, &remote->channel, err);
	int status = pid < 0 ? -1 : follow_helper(remote, out, err);

	/* With the helper goes its connection, which cancels a run that is not over. */
	close_slot(&remote->channel);
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		spawn_wait(pid, "tuckbox-remote", &ignored);
	return status;
}

int route_run(const struct run *run, const struct provider *provider, struct result *out,
              struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *out_dir = run->request->out_dir;
	AUTO_MERGE struct merge merge = merge_start(&out->notices);
	struct call call;
	struct remote remote = { run, run->transfer ?: &call.transfer, -1 };

	if (route_pack(&arena, run, &merge, &call, err) < 0)
		return error_wrap(err, "provider %s", provider->name);
	AUTO_CLOSE int out_fd = out_dir ? workspace_open_out(out_dir, err) : -1;
	if (out_dir && out_fd < 0)
		return -1;
	if (send_call(&remote, provider, &call, out, err) < 0)
		return error_wrap(err, "provider %s", provider->name);
	return out_dir ? write_out(out_fd, remote.transfer, &merge, err) : 0;
}

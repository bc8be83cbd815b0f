/* session.c - the caller's side of a call in a session. */
#include "engine/session.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/spawn.h"
#include "engine/live/session_hooks.h"
#include "engine/monitor_client.h"
#include "engine/session_ports.h"
#include "sandbox/keeper.h"
#include "sandbox/logout.h"

#define AUTO_TURN __attribute__((cleanup(turn_close)))
#define TURN_NONE ((struct turn){ .monitor = LINK_NONE, .instance = INSTANCE_NONE })

enum waiting { WAIT_FAILED = -1, WAIT_OVER, WAIT_CANCELLED, WAIT_AGAIN };

struct turn {
	struct arena arena; /* holds the directory that `monitor` refers to */
	struct daemon_link monitor;
	struct monitor_grant grant;
	struct instance instance;
};

static void turn_close(struct turn *turn)
{
	instance_close(&turn->instance);
	daemon_disconnect(&turn->monitor);
	arena_free(&turn->arena);
}

static int check_installed(struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = spawn_sibling(&arena, SESSION_MONITOR_PROGRAM);

	if (access(path, F_OK) == 0)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
	                 "this build has no sessions (%s is missing); install the full one", path);
}

static int describe_call(const struct run *run, const struct plan *plan, struct monitor_call *out,
                         struct error *err)
{
	const struct session_settings *sessions = &run->settings->sessions;
	const struct inifile_entry asked = { .value = run->request->lifecycle };
	int lifecycle = asked.value ? inifile_choice(&asked, lifecycle_names, err)
	                            : (int)sessions->lifecycle;

	if (lifecycle < 0)
		return error_wrap(err, "--lifecycle");
	for (size_t i = 0; i < plan->spec.mounts.count; i++) {
		const struct mount_point *mount = &plan->spec.mounts.items[i];
		if (mount->kind == MOUNT_BIND && strcmp(mount->target, SPEC_WORKSPACE) == 0)
			return error_set(err, ERROR_INVALID,
			                 "a bind at " SPEC_WORKSPACE
			                 " would hide the session's files; "
			                 "bind elsewhere, or use --copy");
	}
	*out = (struct monitor_call){ .store = sessions->store.text ? sessions->store.text : "",
		                      .image = plan->image.name,
		                      .net = plan->net,
		                      .spec = plan->spec,
		                      .idle = lifecycle == LIFECYCLE_IDLE,
		                      .join = lifecycle == LIFECYCLE_IDLE || !asked.value,
		                      .only_opens = run->opening >= OPEN_AMEND };
	if (!out->only_opens && (run->request->foreign || run->is_private))
		out->company = run->is_private ? COMPANY_PRIVATE : COMPANY_REMOTE;
	return check_installed(err) < 0 ? -1 : session_check_name(run->request->session, err);
}

static bool is_interrupted(int signal_fd)
{
	struct signalfd_siginfo info;

	return read(signal_fd, &info, sizeof(info)) == sizeof(info) && info.ssi_signo != SIGWINCH &&
	       info.ssi_signo != SIGCONT;
}

/* Until the monitor answers; with no monitor, for a moment. */
static enum waiting await_monitor(const struct run *run, struct daemon_link *monitor,
                                  uint64_t deadline_us, struct error *err)
{
	enum { MONITOR, SIGNALS, CANCEL };
	const struct streams *streams = &run->streams;
	struct pollfd watched[] = { [SIGNALS] = { .fd = streams->signal_fd, .events = POLLIN },
		                    [CANCEL] = { .fd = streams->cancel_fd,
		                                 .events = streams->cancel_events } };

	while (clock_now_us() < deadline_us) {
		uint64_t until_us =
			monitor->fd < 0 ? clock_now_us() + DAEMON_RETRY_MS * 1000 : deadline_us;
		if (daemon_poll(monitor, watched, ARRAY_SIZE(watched), until_us, err) < 0)
			return WAIT_FAILED;
		if (watched[CANCEL].revents ||
		    (watched[SIGNALS].revents && is_interrupted(streams->signal_fd)))
			return WAIT_CANCELLED;
		if (watched[MONITOR].revents || monitor->fd < 0)
			return monitor->fd < 0 ? WAIT_AGAIN : WAIT_OVER;
	}
	return error_set(err, ERROR_BUSY,
	                 "its turn did not come within %s; see `tuckbox status`, or raise "
	                 "[sessions] wait_timeout",
	                 units_format(UNIT_MS, run->settings->sessions.wait_timeout_ms).text);
}

static int accept_grant(struct message *grant, struct turn *turn, struct error *err)
{
	if (grant->type != MONITOR_GRANT || grant->fd_count == 0)
		return error_set(err, ERROR_SYSTEM, "its monitor gave an unknown answer");
	if (message_read(grant, &turn->grant, sizeof(turn->grant), err) < 0)
		return -1;
	return instance_adopt(take_fd(&grant->fds[0]),
	                      grant->fd_count > 1 ? take_fd(&grant->fds[1]) : -1, &turn->instance,
	                      err);
}

static enum waiting await_grant(const struct run *run, uint64_t deadline_us, struct turn *turn,
                                struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	/* Loading takes as long as the workspace is large, and is no waiting for others. */
	for (;; deadline_us = UINT64_MAX) {
		enum waiting waiting = await_monitor(run, &turn->monitor, deadline_us, err);
		if (waiting != WAIT_OVER)
			return waiting;
		if (channel_receive(turn->monitor.fd, &message, err) < 0)
			return WAIT_FAILED;
		if (message.type != MONITOR_LOADING)
			return accept_grant(&message, turn, err) < 0 ? WAIT_FAILED : WAIT_OVER;
	}
}

static enum waiting try_turn(const struct run *run, const struct buffer *call, uint64_t deadline_us,
                             struct turn *turn, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = run->request->session;
	const struct daemon monitor =
		monitor_daemon(&turn->arena, &run->settings->paths, session_id(name).text);
	const char *argv[] = { spawn_sibling(&arena, SESSION_MONITOR_PROGRAM), "monitor", name,
		               NULL };

	if (daemon_reach(&monitor, (struct spawn){ .argv = argv }, &turn->monitor, err) == 0) {
		if (daemon_send(&turn->monitor, MONITOR_CALL, call->data, call->size, err) < 0)
			return WAIT_FAILED;
	} else if (err->kind != ERROR_BUSY) {
		return WAIT_FAILED;
	}

	enum waiting waiting = await_grant(run, deadline_us, turn, err);
	if (waiting != WAIT_FAILED || err->errnum != EPIPE)
		return waiting;
	if (turn->monitor.started)
		return error_set(err, ERROR_SYSTEM,
		                 "its monitor ended before the call began; try again");
	return WAIT_AGAIN;
}

static enum waiting take_turn(const struct run *run, struct monitor_call *call, struct turn *turn,
                              struct error *err)
{
	uint64_t deadline_us = clock_now_us() + run->settings->sessions.wait_timeout_ms * 1000;
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire wire = wire_writer(&bytes);
	enum waiting waiting;

	monitor_wire_call(&wire, call);
	while ((waiting = try_turn(run, &bytes, deadline_us, turn, err)) == WAIT_AGAIN)
		daemon_disconnect(&turn->monitor);

	return waiting == WAIT_FAILED ? session_blame(run->request->session, err) : waiting;
}

/* Returns once the workspace is saved. Files that were not saved outrank any earlier failure. */
static int end_turn(const struct run *run, struct turn *turn, const struct process *process,
                    int status, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct error failure;
	int pipes[2];
	size_t count = 0;

	for (size_t i = 0; turn->grant.live && i < ARRAY_SIZE(pipes); i++)
		if (process->output[i] >= 0)
			pipes[count++] = process->output[i];
	instance_close(&turn->instance);
	channel_send_fds(turn->monitor.fd, MONITOR_DONE, NULL, 0, pipes, count, &failure);
	if (daemon_receive(&turn->monitor, &answer, &failure) == 0)
		return status;
	*err = failure;
	if (failure.errnum == ETIME)
		error_remedy(err, "this call's files are saved only once it goes on");
	if (failure.errnum == EPIPE)
		error_set(err, ERROR_SYSTEM,
		          "its monitor ended, so this call's files may not be saved; see `tuckbox "
		          "session log`");
	return session_blame(run->request->session, err);
}

/* Needs no turn: the sandbox is the caller's own, and nothing of it is saved. */
static int run_on_copy(const struct run *run, const struct plan *plan, struct monitor_call *call,
                       struct result *out, struct error *err)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire wire = wire_writer(&bytes);

	monitor_wire_call(&wire, call);
	if (instance_open(run->settings, plan, SANDBOX_RUN, &instance, err) < 0)
		return -1;

	AUTO_CLOSE int shared = sandbox_share(&instance.sandbox, err);
	if (shared < 0 || monitor_run_job("fill", run->request->session, shared, &bytes, err) < 0)
		return session_blame(run->request->session, err);
	return run_in_instance(run, plan, &instance, NULL, out, err);
}

/* Each call brings the ports that the session remembers, and only new ones are news. */
static int publish_ports(struct run *run, const struct plan *plan, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = run->request->session;
	struct port_mappings before, after;

	if (!plan->ports.count)
		return 0;
	if (session_ports_list(&arena, run->settings, name, &before, err) < 0 ||
	    session_ports_publish(run->settings, name, &plan->ports, err) < 0 ||
	    session_ports_list(&arena, run->settings, name, &after, err) < 0)
		return -1;
	if (after.count == before.count && run->opening < OPEN_AMEND)
		run->published = NULL;
	return 0;
}

static int run_in_turn(struct run run, struct plan plan, struct turn *turn, struct process *process,
                       struct result *out, struct error *err)
{
	const struct notices *earlier = &turn->grant.notices;
	const char *name = run.request->session;

	run.monitor = &turn->monitor;
	plan.command.leave_running = turn->grant.live;
	/* A template serves only sandboxes that have the root which it was made in. */
	if (turn->grant.live && plan.template.family && !run.executor)
		session_hooks_add(&turn->arena, &run.settings->paths, &plan.spec.files);
	if ((!turn->grant.fresh && keeper_count_run(run.settings, err) < 0) ||
	    publish_ports(&run, &plan, err) < 0 ||
	    session_options_store(&run.settings->paths, name, run.changed_options, err) < 0 ||
	    run_in_instance(&run, &plan, &turn->instance, process, out, err) < 0)
		return earlier->count ? error_remedy(err, "also, %s", earlier->items[0].text) : -1;
	notices_merge(&out->notices, earlier);
	if (turn->grant.fresh && turn->grant.live && logout_ends_daemons())
		notices_add(&out->notices, NOTICE_LOGOUT, NOTICE_NO_LIMIT, LOGOUT_ADVICE);
	return 0;
}

int session_run(const struct run *run, const struct plan *plan, struct result *out,
                struct error *err)
{
	AUTO_TURN struct turn turn = TURN_NONE;
	AUTO_PROCESS struct process process = PROCESS_NONE;
	struct monitor_call call;

	if (describe_call(run, plan, &call, err) < 0)
		return -1;
	if (run->request->discard_changes)
		return run_on_copy(run, plan, &call, out, err);

	enum waiting waiting = take_turn(run, &call, &turn, err);
	if (waiting == WAIT_FAILED)
		return -1;
	if (waiting == WAIT_CANCELLED) {
		*out = (struct result){ 0 };
		result_end_by(out, STATUS_CANCELLED);
		return 0;
	}
	return end_turn(run, &turn, &process, run_in_turn(*run, *plan, &turn, &process, out, err),
	                err);
}

struct session_visit {
	struct request request;
	struct turn turn;
};

struct session_visit *session_visit_begin(const struct run *run, const struct plan *plan,
                                          bool must_exist, struct error *err)
{
	AUTO_TURN struct turn turn = TURN_NONE;
	struct monitor_call call;

	if (describe_call(run, plan, &call, err) < 0)
		return NULL;
	call.join = call.join_any = true;
	call.company = COMPANY_ANY;
	call.must_exist = must_exist;
	call.no_notices = !run->notices;

	enum waiting waiting = take_turn(run, &call, &turn, err);
	if (waiting == WAIT_CANCELLED)
		error_set(err, ERROR_BUSY, "cancelled while waiting for the session's turn");
	if (waiting != WAIT_OVER)
		return NULL;

	if (run->notices)
		notices_merge(run->notices, &turn.grant.notices);

	struct session_visit *visit = malloc(sizeof(*visit));
	if (!visit)
		abort();
	*visit = (struct session_visit){ *run->request, turn };
	turn = TURN_NONE;
	return visit;
}

int session_visit_root(const struct session_visit *visit)
{
	return visit->turn.instance.sandbox.root_fd;
}

int session_visit_end(struct session_visit *visit, int status, struct error *err)
{
	const struct run run = { .request = &visit->request };

	status = end_turn(&run, &visit->turn, &PROCESS_NONE, status, err);
	turn_close(&visit->turn);
	free(visit);
	return status;
}

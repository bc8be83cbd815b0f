/* requests.c - what a monitor does for each message of monitor_protocol.h. */
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "contract/wire.h"
#include "docker/container/fields.h"
#include "docker/monitor/monitor.h"
#include "docker/notation.h"

/* The outcome of a request that does not fail. The first two are what CONTAINER_DONE carries. */
enum { NOTHING_TO_DO, DONE, NO_ANSWER_NOW };

struct call {
	struct monitor *monitor;
	struct caller *caller;
	struct message *message;
	const struct container_request *request;
};

static int not_running(const struct monitor *monitor, struct error *err)
{
	return error_set(err, ERROR_BUSY, "container %s is not running", monitor->container.id);
}

static int answer_at_exit(const struct call *call)
{
	call->caller->pending = call->message->type;
	return NO_ANSWER_NOW;
}

static int handle_start(const struct call *call, struct error *err)
{
	if (call->monitor->container.state.paused)
		return error_set(err, ERROR_BUSY,
		                 "cannot start a paused container, try unpause instead");
	if (is_running(call->monitor))
		return NOTHING_TO_DO;
	call->caller->has_started = true;
	if (life_start(call->monitor, err) == 0)
		return DONE;
	relay_post(call->caller, MESSAGE_ERROR, err, sizeof(*err));
	if (!is_running(call->monitor))
		life_answer_waiters(call->monitor);
	return NO_ANSWER_NOW;
}

static int handle_stop(const struct call *call, struct error *err)
{
	struct monitor *monitor = call->monitor;

	(void)err;
	if (!is_running(monitor))
		return NOTHING_TO_DO;
	life_stop(monitor, call->request->signal, call->request->grace_ms);
	return answer_at_exit(call);
}

static int handle_restart(const struct call *call, struct error *err)
{
	if (!is_running(call->monitor))
		return handle_start(call, err);
	if (call->monitor->throwaway)
		return fields_refuse(err, "restarting a foreground run with --rm");
	return handle_stop(call, err);
}

static int handle_kill(const struct call *call, struct error *err)
{
	if (!is_running(call->monitor))
		return not_running(call->monitor, err);
	life_signal(call->monitor, call->request->signal);
	return call->request->signal == SIGKILL ? answer_at_exit(call) : DONE;
}

static int handle_remove(const struct call *call, struct error *err)
{
	struct monitor *monitor = call->monitor;

	if (!is_running(monitor))
		return life_remove(monitor, err) < 0 ? -1 : DONE;
	if (!call->request->force)
		return error_set(err, ERROR_BUSY,
		                 "cannot remove container \"%s\": container is running: stop the "
		                 "container before removing or force remove",
		                 monitor->container.name);
	life_signal(monitor, SIGKILL);
	return answer_at_exit(call);
}

static int handle_wait(const struct call *call, struct error *err)
{
	const struct monitor *monitor = call->monitor;

	(void)err;
	relay_post_number(call->caller, CONTAINER_DONE, true);
	if (is_running(monitor) || call->request->until != UNTIL_NOT_RUNNING)
		return answer_at_exit(call);
	relay_post_number(call->caller, CONTAINER_EXITED,
	                  (int32_t)monitor->container.state.exit_code);
	return NO_ANSWER_NOW;
}

/* A run is in the foreground if it was created with AttachStdout or AttachStderr, and a caller
 * attaches before it starts. */
static int handle_attach(const struct call *call, struct error *err)
{
	const struct container_config *config = &call->monitor->container.config;
	struct caller *caller = call->caller;

	(void)err;
	caller->streams = call->request->streams;
	if (!config->open_stdin)
		caller->streams &= ~STREAM_IN;
	caller->in_foreground = !is_running(call->monitor) && (caller->streams & ~STREAM_IN) &&
	                        (process_streams(&config->process) & ~STREAM_IN);
	relay_post(caller, CONTAINER_DONE, &(int64_t){ time_now_ns() }, sizeof(int64_t));
	return answer_at_exit(call);
}

static int handle_resize(const struct call *call, struct error *err)
{
	struct monitor *monitor = call->monitor;
	struct winsize size = { .ws_row = call->request->rows, .ws_col = call->request->columns };
	int fd = *call->request->exec_id || !monitor->process.pty ? -1 : monitor->process.input;

	if (!is_running(monitor))
		return not_running(monitor, err);
	EACH_CALLER (caller, monitor)
		if (caller->terminal_fd >= 0 &&
		    strcmp(caller->request.exec_id, call->request->exec_id) == 0)
			fd = caller->terminal_fd;
	return ioctl(fd, TIOCSWINSZ, &size) == 0 ? DONE : NOTHING_TO_DO;
}

static int handle_terminal(const struct call *call, struct error *err)
{
	if (call->message->fd_count != 1 || call->caller->terminal_fd >= 0)
		return error_set(err, ERROR_INVALID, "expected one terminal");
	call->caller->terminal_fd = take_fd(&call->message->fds[0]);
	return DONE;
}

static int handle_out_of_memory(const struct call *call, struct error *err)
{
	call->monitor->container.state.oom_killed = true;
	return container_save(&call->monitor->container, err) < 0 ? -1 : DONE;
}

static int handle_borrow(const struct call *call, struct error *err)
{
	struct monitor *monitor = call->monitor;
	AUTO_BUFFER struct buffer body = { 0 };
	struct wire wire = wire_writer(&body);

	if (!is_running(monitor) && !call->request->force)
		return not_running(monitor, err);
	if (life_open_sandbox(monitor, false, err) < 0)
		return -1;
	call->caller->borrows = true;

	AUTO_CLOSE int channel = sandbox_share(&monitor->instance.sandbox, err);
	wire_command(&wire, &monitor->plan.command);
	if (channel < 0 || channel_send_fds(call->caller->fd, CONTAINER_DONE, body.data, body.size,
	                                    &channel, 1, err) < 0)
		return -1;
	return NO_ANSWER_NOW;
}

static int handle_pause(const struct call *call, struct error *err)
{
	const struct container *container = &call->monitor->container;
	bool pauses = call->message->type == CONTAINER_PAUSE;

	if (pauses && !is_running(call->monitor))
		return not_running(call->monitor, err);
	if (pauses == container->state.paused)
		return error_set(err, ERROR_BUSY, "container %s is %s paused", container->id,
		                 pauses ? "already" : "not");
	return life_pause(call->monitor, pauses, err) < 0 ? -1 : DONE;
}

static int handle_rename(const struct call *call, struct error *err)
{
	struct container *container = &call->monitor->container;
	char *name = arena_alloc(&call->monitor->store.arena, NAME_MAX + 1);

	if (call->message->fd_count != 1 || pread(call->message->fds[0], name, NAME_MAX, 0) < 0)
		return error_set(err, ERROR_INVALID, "expected a name");
	if (strcmp(name, container->name) == 0)
		return error_set(err, ERROR_INVALID,
		                 "Renaming a container with the same name as its current name");
	return name_check(name, err) < 0 || container_rename(container, name, err) < 0 ? -1 : DONE;
}

static void take_input(struct monitor *monitor, struct caller *caller,
                       const struct message *message)
{
	if (message->type == CONTAINER_DETACH) {
		caller->in_foreground = false;
		caller->streams = 0;
	} else if (!(caller->streams & STREAM_IN)) {
		return;
	} else if (message->type == CONTAINER_INPUT) {
		buffer_add(&monitor->input, message->body.data, message->body.size);
	} else {
		monitor->input_ended |= monitor->container.config.stdin_once;
		caller->streams &= ~STREAM_IN;
	}
	relay_carry_input(monitor);
}

static int dispatch(struct monitor *monitor, struct caller *caller, struct message *message,
                    struct error *err)
{
	static int (*const handlers[])(const struct call *, struct error *) = {
		[CONTAINER_START] = handle_start,
		[CONTAINER_STOP] = handle_stop,
		[CONTAINER_RESTART] = handle_restart,
		[CONTAINER_KILL] = handle_kill,
		[CONTAINER_REMOVE] = handle_remove,
		[CONTAINER_WAIT] = handle_wait,
		[CONTAINER_ATTACH] = handle_attach,
		[CONTAINER_RESIZE] = handle_resize,
		[CONTAINER_TERMINAL] = handle_terminal,
		[CONTAINER_OUT_OF_MEMORY] = handle_out_of_memory,
		[CONTAINER_BORROW] = handle_borrow,
		[CONTAINER_PAUSE] = handle_pause,
		[CONTAINER_UNPAUSE] = handle_pause,
		[CONTAINER_RENAME] = handle_rename,
	};

	struct wire wire = wire_reader(&monitor->store.arena, &message->body);
	bool same_version = daemon_wire_version(&wire);

	if (message->type >= ARRAY_SIZE(handlers) || !handlers[message->type] || wire.broken ||
	    wire.left != sizeof(caller->request))
		return error_set(err, ERROR_INVALID, "unknown request %u", message->type);
	if (!same_version &&
	    container_refuse_across_versions(&monitor->container, message->type, err) < 0)
		return -1;
	memcpy(&caller->request, wire.at, sizeof(caller->request));
	if (monitor->container.removed)
		return error_set(err, ERROR_NOT_FOUND, "No such container: %s",
		                 monitor->container.id);
	caller->request.exec_id[ID_SIZE] = '\0';
	return handlers[message->type](&(struct call){ monitor, caller, message, &caller->request },
	                               err);
}

void requests_handle(struct monitor *monitor, struct caller *caller, struct message *message)
{
	struct error err;

	if (message->type >= CONTAINER_INPUT && message->type <= CONTAINER_DETACH) {
		take_input(monitor, caller, message);
		return;
	}
	int outcome = dispatch(monitor, caller, message, &err);
	if (outcome < 0)
		relay_post(caller, MESSAGE_ERROR, &err, sizeof(err));
	else if (outcome != NO_ANSWER_NOW)
		relay_post_number(caller, CONTAINER_DONE, outcome);
}

/* requests.c - what a holder does for each message of hold.h. */
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "contract/wire.h"
#include "docker/container/fields.h"
#include "docker/monitor/monitor.h"
#include "docker/notation.h"

/* What an order comes to, unless it fails. The first two are what HOLD_DONE carries. */
enum { NOTHING_TO_DO, DONE, NO_ANSWER_NOW };

struct call {
	struct holder *holder;
	struct caller *caller;
	struct message *message;
	const struct hold_order *order;
};

static int not_running(const struct holder *holder, struct error *err)
{
	return error_set(err, ERROR_BUSY, "container %s is not running", holder->container.id);
}

static int answer_at_exit(const struct call *call)
{
	call->caller->pending = call->message->type;
	return NO_ANSWER_NOW;
}

static int obey_start(const struct call *call, struct error *err)
{
	if (call->holder->running)
		return NOTHING_TO_DO;
	call->caller->has_started = true;
	if (holder_start(call->holder, err) == 0)
		return DONE;
	caller_post(call->caller, MESSAGE_ERROR, err, sizeof(*err));
	if (!call->holder->running)
		holder_answer_waiters(call->holder);
	return NO_ANSWER_NOW;
}

static int obey_stop(const struct call *call, struct error *err)
{
	struct holder *holder = call->holder;

	(void)err;
	if (!holder->running)
		return NOTHING_TO_DO;
	holder_signal(holder, call->order->signal);
	if (call->order->grace_ms >= 0)
		holder->kill_at_us = MIN(holder->kill_at_us,
		                         clock_now_us() + (uint64_t)call->order->grace_ms * 1000);
	return answer_at_exit(call);
}

static int obey_restart(const struct call *call, struct error *err)
{
	if (!call->holder->running)
		return obey_start(call, err);
	if (call->holder->throwaway)
		return fields_refuse(err, "restarting a foreground run with --rm");
	return obey_stop(call, err);
}

static int obey_kill(const struct call *call, struct error *err)
{
	if (!call->holder->running)
		return not_running(call->holder, err);
	holder_signal(call->holder, call->order->signal);
	return call->order->signal == SIGKILL ? answer_at_exit(call) : DONE;
}

static int obey_remove(const struct call *call, struct error *err)
{
	struct holder *holder = call->holder;

	if (!holder->running)
		return holder_remove(holder, err) < 0 ? -1 : DONE;
	if (!call->order->force)
		return error_set(err, ERROR_BUSY,
		                 "cannot remove container \"%s\": container is running: stop the "
		                 "container before removing or force remove",
		                 holder->container.name);
	holder_signal(holder, SIGKILL);
	return answer_at_exit(call);
}

static int obey_wait(const struct call *call, struct error *err)
{
	const struct holder *holder = call->holder;

	(void)err;
	caller_post_number(call->caller, HOLD_DONE, true);
	if (holder->running || call->order->until != UNTIL_NOT_RUNNING)
		return answer_at_exit(call);
	caller_post_number(call->caller, HOLD_EXITED,
	                   (int32_t)document_integer(holder->container.record, "State.ExitCode"));
	return NO_ANSWER_NOW;
}

/* A run is in the foreground if it was made to be attached to, and is so before it starts. */
static int obey_attach(const struct call *call, struct error *err)
{
	const json_t *config = document_get(call->holder->container.record, "Config");
	struct caller *caller = call->caller;

	(void)err;
	caller->streams = call->order->streams;
	if (!document_true(config, "OpenStdin"))
		caller->streams &= ~STREAM_IN;
	caller->in_foreground =
		!call->holder->running && (caller->streams & ~STREAM_IN) &&
		(document_true(config, "AttachStdout") || document_true(config, "AttachStderr"));
	caller_post(caller, HOLD_DONE, &(int64_t){ time_now_ns() }, sizeof(int64_t));
	return answer_at_exit(call);
}

static int obey_resize(const struct call *call, struct error *err)
{
	struct holder *holder = call->holder;
	struct winsize size = { .ws_row = call->order->rows, .ws_col = call->order->columns };
	int fd = *call->order->exec_id || !holder->process.pty ? -1 : holder->process.input;

	if (!holder->running)
		return not_running(holder, err);
	EACH_CALLER (caller, holder)
		if (caller->terminal_fd >= 0 &&
		    strcmp(caller->order.exec_id, call->order->exec_id) == 0)
			fd = caller->terminal_fd;
	return ioctl(fd, TIOCSWINSZ, &size) == 0 ? DONE : NOTHING_TO_DO;
}

static int obey_terminal(const struct call *call, struct error *err)
{
	if (call->message->fd_count != 1 || call->caller->terminal_fd >= 0)
		return error_set(err, ERROR_INVALID, "expected one terminal");
	call->caller->terminal_fd = take_fd(&call->message->fds[0]);
	return DONE;
}

static int obey_out_of_memory(const struct call *call, struct error *err)
{
	document_set(call->holder->container.record, "State.OOMKilled", json_true());
	return container_save(&call->holder->container, err) < 0 ? -1 : DONE;
}

static int obey_borrow(const struct call *call, struct error *err)
{
	struct holder *holder = call->holder;
	AUTO_BUFFER struct buffer body = { 0 };
	struct wire wire = wire_writer(&body);

	if (!holder->running && !call->order->force)
		return not_running(holder, err);
	if (holder_open(holder, false, err) < 0)
		return -1;
	call->caller->borrows = true;

	AUTO_CLOSE int channel = sandbox_share(&holder->instance.sandbox, err);
	wire_command(&wire, &holder->plan.command);
	if (channel < 0 || channel_send_fds(call->caller->fd, HOLD_DONE, body.data, body.size,
	                                    &channel, 1, err) < 0)
		return -1;
	return NO_ANSWER_NOW;
}

static void take_input(struct holder *holder, struct caller *caller, const struct message *message)
{
	if (message->type == HOLD_DETACH) {
		caller->in_foreground = false;
		caller->streams = 0;
	} else if (!(caller->streams & STREAM_IN)) {
		return;
	} else if (message->type == HOLD_INPUT) {
		buffer_add(&holder->input, message->body.data, message->body.size);
	} else {
		holder->input_ended |= document_true(holder->container.record, "Config.StdinOnce");
		caller->streams &= ~STREAM_IN;
	}
	holder_carry_input(holder);
}

static int obey(struct holder *holder, struct caller *caller, struct message *message,
                struct error *err)
{
	static int (*const handlers[])(const struct call *, struct error *) = {
		[HOLD_START] = obey_start,       [HOLD_STOP] = obey_stop,
		[HOLD_RESTART] = obey_restart,   [HOLD_KILL] = obey_kill,
		[HOLD_REMOVE] = obey_remove,     [HOLD_WAIT] = obey_wait,
		[HOLD_ATTACH] = obey_attach,     [HOLD_RESIZE] = obey_resize,
		[HOLD_TERMINAL] = obey_terminal, [HOLD_OUT_OF_MEMORY] = obey_out_of_memory,
		[HOLD_BORROW] = obey_borrow,
	};

	if (message->type >= ARRAY_SIZE(handlers))
		return error_set(err, ERROR_INVALID, "unknown order %u", message->type);
	if (message_read(message, &caller->order, sizeof(caller->order), err) < 0)
		return -1;
	if (holder->container.removed)
		return error_set(err, ERROR_NOT_FOUND, "No such container: %s",
		                 holder->container.id);
	caller->order.exec_id[ID_SIZE] = '\0';
	return handlers[message->type](&(struct call){ holder, caller, message, &caller->order },
	                               err);
}

void holder_obey(struct holder *holder, struct caller *caller, struct message *message)
{
	struct error err;

	if (message->type >= HOLD_INPUT && message->type <= HOLD_DETACH) {
		take_input(holder, caller, message);
		return;
	}
	int outcome = obey(holder, caller, message, &err);
	if (outcome < 0)
		caller_post(caller, MESSAGE_ERROR, &err, sizeof(err));
	else if (outcome != NO_ANSWER_NOW)
		caller_post_number(caller, HOLD_DONE, outcome);
}

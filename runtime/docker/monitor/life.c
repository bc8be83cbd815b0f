/* life.c - starting a container, and all that follows from its exit. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "docker/container/layout.h"
#include "docker/container/program.h"
#include "docker/container/resources.h"
#include "docker/container/verdict.h"
#include "docker/monitor/monitor.h"
#include "docker/notation.h"

/* Clients look for runc's words at the end of these. */
#define START_FAILURE "failed to create task for container: unable to start container process"

/* Less than the silence after which a monitor counts as stuck. */
enum { BORROWER_WAIT_US = 5000000 };

static void close_sandbox(struct monitor *monitor)
{
	sandbox_close(&monitor->freezer);
	instance_destroy(&monitor->instance, !monitor->throwaway);
	EACH_CALLER (caller, monitor) {
		caller->has_old_root |= caller->borrows;
		caller->borrows = false;
	}
}

/* Two overlays must not share the root's files. A borrower hangs up once it has closed the root. */
static int await_borrowers(struct monitor *monitor, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + BORROWER_WAIT_US;

	EACH_CALLER (caller, monitor)
		if (caller->has_old_root &&
		    poll(&(struct pollfd){ .fd = caller->fd }, 1, clock_ms_until(deadline_us)) < 1)
			return error_set(err, ERROR_BUSY,
			                 "the files of container %s are still being copied; start "
			                 "it when that is done",
			                 monitor->container.name);
	return 0;
}

int life_open_sandbox(struct monitor *monitor, bool throwaway, struct error *err)
{
	if (instance_is_open(&monitor->instance))
		return 0;
	if (await_borrowers(monitor, err) < 0)
		return -1;
	monitor->throwaway = throwaway;
	if (layout_open(&monitor->container, throwaway, &monitor->plan, &monitor->instance, err) ==
	    0)
		return 0;
	close_sandbox(monitor);
	/* To a client, "not found" would mean the container itself. */
	if (err->kind == ERROR_NOT_FOUND)
		err->kind = ERROR_INVALID;
	return -1;
}

void life_close_unused(struct monitor *monitor)
{
	bool used = is_running(monitor);

	EACH_CALLER (caller, monitor)
		used |= caller->borrows;
	if (!used)
		close_sandbox(monitor);
}

static bool has_foreground_caller(struct monitor *monitor)
{
	EACH_CALLER (caller, monitor)
		if (caller->in_foreground)
			return true;
	return false;
}

static int launch(struct monitor *monitor, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct container *container = &monitor->container;
	const struct settings *settings = &monitor->store.settings;
	bool throwaway = monitor->container.config.auto_remove && has_foreground_caller(monitor) &&
	                 !layout_has_files(container);

	if (resources_log_bytes(settings, &container->config, &monitor->log.max_bytes, err) < 0 ||
	    life_open_sandbox(monitor, throwaway, err) < 0)
		return -1;

	struct command command = monitor->plan.command;
	command.env = (struct strings){ 0 };
	strings_extend(&arena, &command.env, &monitor->plan.command.env);
	if (program_set_user(&arena, &monitor->instance.sandbox, container->config.process.user,
	                     &command, err) < 0)
		return -1;
	if (program_check(&monitor->instance.sandbox, &command, err) < 0)
		return error_wrap(err, START_FAILURE);
	if (instance_start_network(settings, &monitor->plan, &monitor->instance, err) < 0)
		return monitor->instance.network.channel < 0 &&
		                       strcmp(container->config.network, "bridge") == 0
		               ? error_remedy(err, "or run the container with --network none")
		               : -1;
	return sandbox_start(&monitor->instance.sandbox, &command, &monitor->process, err);
}

void life_answer_waiters(struct monitor *monitor)
{
	int32_t exit_code = (int32_t)monitor->container.state.exit_code;

	EACH_CALLER (caller, monitor) {
		if (caller->pending == CONTAINER_WAIT && caller->request.until == UNTIL_REMOVED &&
		    !monitor->container.removed)
			continue;
		if (caller->pending == CONTAINER_WAIT || caller->pending == CONTAINER_ATTACH)
			relay_post_number(caller, CONTAINER_EXITED, exit_code);
		else if (caller->pending && caller->pending != CONTAINER_RESTART)
			relay_post_number(caller, CONTAINER_DONE, true);
		else
			continue;
		caller->pending = caller->streams = 0;
		caller->in_foreground = false;
	}
}

int life_remove(struct monitor *monitor, struct error *err)
{
	close_sandbox(monitor);
	int status = container_delete(&monitor->container, false, err);
	life_answer_waiters(monitor);
	return status;
}

static void record_failure(struct monitor *monitor, const struct error *failure)
{
	struct container_state *state = &monitor->container.state;
	struct error ignored;

	state->exit_code = error_exit_code(failure) == 125 ? 128 : error_exit_code(failure);
	state->error = arena_text(&monitor->store.arena, failure->text);
	verdict_log(&monitor->container, &monitor->plan.command, NULL, failure);
	life_close_unused(monitor);
	if (monitor->container.config.auto_remove)
		container_delete(&monitor->container, false, &ignored);
	else
		container_save(&monitor->container, &ignored);
}

static int record_start(struct container *container, struct port_mappings ports, struct error *err)
{
	container->expires &= !container->state.started_ns;
	container->state = (struct container_state){ .status = STATE_RUNNING,
		                                     .pid = getpid(),
		                                     .started_ns = time_now_ns(),
		                                     .finished_ns = container->state.finished_ns,
		                                     .error = "",
		                                     .ports = ports };
	return container_save(container, err);
}

int life_start(struct monitor *monitor, struct error *err)
{
	if (launch(monitor, err) < 0) {
		record_failure(monitor, err);
		return -1;
	}
	int status = record_start(&monitor->container, monitor->plan.ports, err);
	if (status < 0)
		life_signal(monitor, SIGKILL);
	monitor->input_ended |= !monitor->container.config.open_stdin;
	relay_carry_input(monitor);
	return status;
}

static int freeze(struct monitor *monitor, struct error *err)
{
	int channel = sandbox_share(&monitor->instance.sandbox, err);

	if (channel < 0 || sandbox_adopt(channel, &monitor->freezer, err) < 0)
		return -1;
	return sandbox_freeze(&monitor->freezer, true, err) < 0 ? -1 : 0;
}

/* Resuming cannot fail: where the record cannot be written, the exit rewrites it. */
int life_pause(struct monitor *monitor, bool paused, struct error *err)
{
	struct container *container = &monitor->container;

	container->state.paused = paused;
	if (paused && freeze(monitor, err) == 0 && container_save(container, err) == 0)
		return 0;
	container->state.paused = false;
	sandbox_close(&monitor->freezer);
	container_save(container, &(struct error){ 0 });
	return paused ? -1 : 0;
}

/* A failure means that the sandbox has ended, which the loop is about to see on its channel. */
void life_signal(struct monitor *monitor, int signal)
{
	struct error ignored;

	monitor->container.expires = false;
	if (signal == SIGKILL)
		sandbox_end(&monitor->instance.sandbox, STATUS_CANCELLED, &ignored);
	else
		sandbox_signal(&monitor->instance.sandbox, signal, false, &ignored);
	if (monitor->container.state.paused &&
	    (signal == SIGKILL || signal == container_stop_signal(&monitor->container)))
		life_pause(monitor, false, &ignored);
}

void life_stop(struct monitor *monitor, int signal, int64_t grace_ms)
{
	if (monitor->container.state.paused)
		life_pause(monitor, false, &(struct error){ 0 });
	life_signal(monitor, signal);
	if (grace_ms >= 0)
		monitor->kill_at_us =
			MIN(monitor->kill_at_us, clock_now_us() + (uint64_t)grace_ms * 1000);
}

void life_abandon(struct monitor *monitor)
{
	if (is_running(monitor))
		life_signal(monitor, SIGKILL);
	else if (monitor->container.config.auto_remove)
		life_remove(monitor, &(struct error){ 0 });
}

static void drain(struct monitor *monitor)
{
	for (int stream = 0; stream < 2; stream++)
		while (monitor->process.output[stream] >= 0 && relay_carry_output(monitor, stream))
			continue;
	process_close(&monitor->process);
	monitor->input.size = 0;
	monitor->input_ended = false;
}

static void record_exit(struct monitor *monitor)
{
	struct container *container = &monitor->container;
	struct result result;
	struct error err;
	bool has_result = instance_wait(&monitor->instance, &result, &err) == 0;
	int stream = !monitor->process.pty;

	close_sandbox(monitor);
	drain(monitor);

	struct verdict verdict =
		verdict_of(&monitor->store.arena, has_result ? &result : NULL, &err);
	if (*verdict.lines)
		relay_emit(monitor, stream, verdict.lines, strlen(verdict.lines));
	container_set_exited(container, verdict.exit_code, verdict.reason);
	container->state.oom_killed |= verdict.out_of_memory;
	if (monitor->log.lost_bytes)
		container->state.error = arena_format(
			&monitor->store.arena, "%s%s%llu bytes of output could not be logged: %s",
			verdict.reason, *verdict.reason ? "; " : "",
			(unsigned long long)monitor->log.lost_bytes,
			strerror(monitor->log.lost_errno));
	monitor->log.lost_bytes = 0;
	verdict_log(container, &monitor->plan.command, has_result ? &result : NULL, &err);
}

static bool is_pending(struct monitor *monitor, enum container_message request)
{
	EACH_CALLER (caller, monitor)
		if (caller->pending == request)
			return true;
	return monitor->orphaned_request == request;
}

/* Whether a caller has received all the output and waits for the exit code, so that nothing needs
 * to be kept for `docker logs` or `docker wait`. */
static bool output_delivered(struct monitor *monitor)
{
	EACH_CALLER (caller, monitor)
		if (caller->in_foreground &&
		    (caller->has_started || is_pending(monitor, CONTAINER_WAIT)))
			return true;
	return false;
}

static void restart(struct monitor *monitor)
{
	struct error err;
	int status = monitor->container.removed
	                     ? error_set(&err, ERROR_BUSY, "the container was removed")
	                     : life_start(monitor, &err);

	EACH_CALLER (caller, monitor) {
		if (caller->pending != CONTAINER_RESTART)
			continue;
		caller->pending = 0;
		if (status < 0)
			relay_post(caller, MESSAGE_ERROR, &err, sizeof(err));
		else
			relay_post_number(caller, CONTAINER_DONE, true);
	}
}

void life_finish(struct monitor *monitor)
{
	bool restarting = is_pending(monitor, CONTAINER_RESTART);
	struct error ignored; /* space for the record was reserved at the start */

	record_exit(monitor);
	monitor->kill_at_us = UINT64_MAX;
	if (is_pending(monitor, CONTAINER_REMOVE))
		container_delete(&monitor->container, false, &ignored);
	else if (monitor->container.config.auto_remove && !restarting)
		container_delete(&monitor->container, !output_delivered(monitor), &ignored);
	else
		container_save(&monitor->container, &ignored);
	monitor->orphaned_request = 0;
	life_answer_waiters(monitor);
	if (restarting)
		restart(monitor);
}

/* life.c - starting a container, and all that follows from its exit. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "docker/container/layout.h"
#include "docker/container/program.h"
#include "docker/container/resources.h"
#include "docker/container/verdict.h"
#include "docker/monitor/monitor.h"
#include "docker/notation.h"

/* Clients look for runc's words at the end of these. */
#define START_FAILURE "failed to create task for container: unable to start container process"

static void close_sandbox(struct holder *holder)
{
	instance_destroy(&holder->instance, !holder->throwaway);
	EACH_CALLER (caller, holder)
		caller->borrows = false;
}

int holder_open(struct holder *holder, bool throwaway, struct error *err)
{
	if (instance_is_open(&holder->instance))
		return 0;
	holder->throwaway = throwaway;
	if (layout_open(&holder->container, throwaway, &holder->plan, &holder->instance, err) == 0)
		return 0;
	close_sandbox(holder);
	/* To a client, "not found" would mean the container itself. */
	if (err->kind == ERROR_NOT_FOUND)
		err->kind = ERROR_INVALID;
	return -1;
}

void holder_close_unused(struct holder *holder)
{
	bool used = holder->running;

	EACH_CALLER (caller, holder)
		used |= caller->borrows;
	if (!used)
		close_sandbox(holder);
}

static bool has_foreground_caller(struct holder *holder)
{
	EACH_CALLER (caller, holder)
		if (caller->in_foreground)
			return true;
	return false;
}

static bool removes_itself(const struct holder *holder)
{
	return document_true(holder->container.record, "HostConfig.AutoRemove");
}

static int launch(struct holder *holder, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct container *container = &holder->container;
	const struct settings *settings = &holder->store.settings;
	bool throwaway = removes_itself(holder) && has_foreground_caller(holder) &&
	                 !layout_has_files(container);

	if (resources_log_bytes(settings, container->record, &holder->log.most_bytes, err) < 0 ||
	    holder_open(holder, throwaway, err) < 0)
		return -1;

	struct command command = holder->plan.command;
	command.env = (struct strings){ 0 };
	strings_extend(&arena, &command.env, &holder->plan.command.env);
	if (program_set_user(&arena, &holder->instance.sandbox,
	                     document_text(container->record, "Config.User"), &command, err) < 0)
		return -1;
	if (program_check(&holder->instance.sandbox, &command, err) < 0)
		return error_wrap(err, START_FAILURE);
	if (instance_start_network(settings, &holder->plan, &holder->instance, err) < 0)
		return error_remedy(err, "or run the container with --network none");
	return sandbox_start(&holder->instance.sandbox, &command, &holder->process, err);
}

void holder_answer_waiters(struct holder *holder)
{
	int32_t exit_code = (int32_t)document_integer(holder->container.record, "State.ExitCode");

	EACH_CALLER (caller, holder) {
		if (caller->pending == HOLD_WAIT && caller->order.until == UNTIL_REMOVED &&
		    !holder->container.removed)
			continue;
		if (caller->pending == HOLD_WAIT || caller->pending == HOLD_ATTACH)
			caller_post_number(caller, HOLD_EXITED, exit_code);
		else if (caller->pending && caller->pending != HOLD_RESTART)
			caller_post_number(caller, HOLD_DONE, true);
		else
			continue;
		caller->pending = caller->streams = 0;
		caller->in_foreground = false;
	}
}

int holder_remove(struct holder *holder, struct error *err)
{
	close_sandbox(holder);
	int status = container_delete(&holder->container, false, err);
	holder_answer_waiters(holder);
	return status;
}

static void record_failure(struct holder *holder, const struct error *failure)
{
	json_t *state = document_get(holder->container.record, "State");
	struct error ignored;

	document_set(
		state, "ExitCode",
		json_integer(error_exit_code(failure) == 125 ? 128 : error_exit_code(failure)));
	document_set(state, "Error", document_string(failure->text));
	verdict_log(&holder->container, &holder->plan.command, NULL, failure);
	holder_close_unused(holder);
	if (removes_itself(holder))
		container_delete(&holder->container, false, &ignored);
	else
		container_save(&holder->container, &ignored);
}

static int record_start(struct holder *holder, struct error *err)
{
	json_t *record = holder->container.record;
	json_auto_t *news = json_pack("{ss sb sb si si ss ss}", "Status", "running", "Running",
	                              true, "OOMKilled", false, "Pid", getpid(), "ExitCode", 0,
	                              "Error", "", "StartedAt", time_format(time_now_ns()).text);

	if (time_of(document_text(record, "State.StartedAt")))
		document_set(record, "Tuckbox.Expires", json_false());
	json_object_update(document_get(record, "State"), news);
	return container_save(&holder->container, err);
}

int holder_start(struct holder *holder, struct error *err)
{
	if (launch(holder, err) < 0) {
		record_failure(holder, err);
		return -1;
	}
	holder->running = true;
	holder->input_ended |= !document_true(holder->container.record, "Config.OpenStdin");
	holder_carry_input(holder);
	if (record_start(holder, err) == 0)
		return 0;
	holder_signal(holder, SIGKILL);
	return -1;
}

/* If the sandbox has gone, its channel is about to say so. */
void holder_signal(struct holder *holder, int signal)
{
	struct error ignored;

	document_set(holder->container.record, "Tuckbox.Expires", json_false());
	if (signal == SIGKILL)
		sandbox_end(&holder->instance.sandbox, STATUS_CANCELLED, &ignored);
	else
		sandbox_signal(&holder->instance.sandbox, signal, false, &ignored);
}

void holder_abandon(struct holder *holder)
{
	if (holder->running)
		holder_signal(holder, SIGKILL);
	else if (removes_itself(holder))
		holder_remove(holder, &(struct error){ 0 });
}

static void drain(struct holder *holder)
{
	for (int stream = 0; stream < 2; stream++)
		while (holder->process.output[stream] >= 0 && holder_carry_output(holder, stream))
			continue;
	process_close(&holder->process);
	holder->input.size = 0;
	holder->input_ended = false;
}

static void record_exit(struct holder *holder)
{
	struct container *container = &holder->container;
	struct result result;
	struct error err;
	bool judged = instance_wait(&holder->instance, &result, &err) == 0;
	int stream = !holder->process.pty;

	close_sandbox(holder);
	drain(holder);

	struct verdict verdict = verdict_of(judged ? &result : NULL, &err);
	if (*verdict.line)
		holder_emit(holder, stream, verdict.line, strlen(verdict.line));
	container_set_exited(container, verdict.exit_code, verdict.reason);
	if (verdict.out_of_memory)
		document_set(container->record, "State.OOMKilled", json_true());
	verdict_log(container, &holder->plan.command, judged ? &result : NULL, &err);
}

static bool is_asked(struct holder *holder, enum hold_message order)
{
	EACH_CALLER (caller, holder)
		if (caller->pending == order)
			return true;
	return holder->left_order == order;
}

/* Whether someone has had all its output, and is about to have its exit code. */
static bool is_heard_out(struct holder *holder)
{
	EACH_CALLER (caller, holder)
		if (caller->in_foreground && (caller->has_started || is_asked(holder, HOLD_WAIT)))
			return true;
	return false;
}

static void restart(struct holder *holder)
{
	struct error err;
	int status = holder->container.removed
	                     ? error_set(&err, ERROR_BUSY, "the container was removed")
	                     : holder_start(holder, &err);

	EACH_CALLER (caller, holder) {
		if (caller->pending != HOLD_RESTART)
			continue;
		caller->pending = 0;
		if (status < 0)
			caller_post(caller, MESSAGE_ERROR, &err, sizeof(err));
		else
			caller_post_number(caller, HOLD_DONE, true);
	}
}

void holder_finish(struct holder *holder)
{
	bool restarting = is_asked(holder, HOLD_RESTART);
	struct error ignored; /* readers take a record that still says "running" for a killed one */

	record_exit(holder);
	holder->running = false;
	holder->kill_at_us = UINT64_MAX;
	if (is_asked(holder, HOLD_REMOVE))
		container_delete(&holder->container, false, &ignored);
	else if (removes_itself(holder) && !restarting)
		container_delete(&holder->container, !is_heard_out(holder), &ignored);
	else
		container_save(&holder->container, &ignored);
	holder->left_order = 0;
	holder_answer_waiters(holder);
	if (restarting)
		restart(holder);
}

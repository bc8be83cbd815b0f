/* exec.c - running one more command in a container. */
#include "docker/container/exec.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "docker/container/attach.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"
#include "docker/container/program.h"
#include "docker/container/verdict.h"
#include "sandbox/keeper.h"

json_t *exec_check(const struct container *container, const json_t *body, struct error *err)
{
	json_auto_t *asked = json_deep_copy(body);
	json_auto_t *console = json_incref(json_object_get(asked, "ConsoleSize"));

	/* docker-py names the container here as well. */
	json_object_del(asked, "Container");
	json_object_del(asked, "ConsoleSize");

	json_auto_t *config = fields_check(exec_fields, asked, err);
	const char *workdir = document_text(config, "WorkingDir");
	if (!config || variables_check(json_object_get(config, "Env"), err) < 0)
		return NULL;
	json_object_set(config, "ConsoleSize", console);
	if (document_is_zero(json_object_get(config, "Cmd")))
		error_set(err, ERROR_INVALID, "No exec command specified");
	else if (*workdir && *workdir != '/')
		error_set(err, ERROR_INVALID, "Cwd must be an absolute path");
	else if (!document_true(container->record, "State.Running"))
		error_set(err, ERROR_BUSY, "container %s is not running", container->id);
	else
		return json_incref(config);
	return NULL;
}

/* What the exec does not say is as for the main command. */
static int prepare(struct exec *exec, const json_t *config, struct error *err)
{
	struct arena *arena = &exec->container->store->arena;
	const json_t *console = json_object_get(config, "ConsoleSize");
	const char *user = document_text(config, "User");
	struct command *command = &exec->command;

	command->argv = document_strings(arena, config, "Cmd");
	command->leave_running = true;
	command->terminal = document_true(config, "Tty") ? TERMINAL_PTY : TERMINAL_NONE;
	command->rows = (uint16_t)json_integer_value(json_array_get(console, 0)) ?: 24;
	command->columns = (uint16_t)json_integer_value(json_array_get(console, 1)) ?: 80;
	if (*document_text(config, "WorkingDir"))
		command->workdir = document_text(config, "WorkingDir");
	variables_apply(arena, &command->env, json_object_get(config, "Env"));
	if (command->terminal == TERMINAL_PTY)
		variable_offer(arena, &command->env, "TERM=xterm");
	if (!*user)
		user = document_text(exec->container->record, "Config.User");
	if (program_set_user(arena, &exec->sandbox, user, command, err) < 0)
		return -1;
	if (program_check(&exec->sandbox, command, err) < 0)
		return error_wrap(err, "OCI runtime exec failed: exec failed: unable to start "
		                       "container process");
	return 0;
}

int exec_start(const struct container *container, const json_t *config, const char *id,
               struct exec *out, struct error *err)
{
	AUTO_CLOSE int holder = control_borrow(container, false, &out->sandbox, &out->command, err);
	struct hold_order order = { 0 };

	out->container = container;
	if (holder < 0 || keeper_count_run(&container->store->settings, err) < 0)
		return -1;
	out->unstarted = prepare(out, config, &out->failure) < 0;
	close_slot(&out->sandbox.root_fd);
	if (out->unstarted)
		return 0;
	if (sandbox_start(&out->sandbox, &out->command, &out->process, err) < 0)
		return -1;
	if (id && out->process.pty) {
		memcpy(order.exec_id, id, ID_SIZE);
		out->terminal_channel =
			control_open(container, HOLD_TERMINAL, &order, out->process.input, err);
	}
	return 0;
}

static void close_all_but(const int *kept, size_t count)
{
	int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	int highest = STDERR_FILENO;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	for (int fd = STDERR_FILENO + 1; fd < highest; fd++) {
		size_t i = 0;
		while (i < count && kept[i] != fd)
			i++;
		if (i == count)
			close(fd);
	}
	close_range((unsigned)highest + 1, ~0U, 0);
}

/* The parent goes on only when the grandchild is out of its process group, and has let go. */
static int fork_away(const int *kept, size_t count, struct error *err)
{
	pid_t child = fork();
	int status = -1;

	if (child == 0) {
		setsid();
		close_all_but(kept, count);
		pid_t grandchild = chdir("/") < 0 ? -1 : fork();
		if (grandchild == 0)
			return 0;
		_exit(grandchild < 0);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return status == 0 ? 1 : error_set(err, ERROR_SYSTEM, "cannot start a background process");
}

int exec_detach(const struct exec *exec, struct error *err)
{
	const int kept[] = { exec->sandbox.channel, exec->process.input, exec->process.output[0],
		             exec->process.output[1], exec->container->dir_fd };

	if (!exec->unstarted)
		return fork_away(kept, ARRAY_SIZE(kept), err);
	*err = exec->failure;
	return -1;
}

/* A server that the command left running would die of SIGPIPE at its next line of output. */
static void discard_later_output(const struct process *process)
{
	struct pollfd ends[] = { { process->output[0], POLLIN, 0 },
		                 { process->output[1], POLLIN, 0 } };
	char chunk[HOLD_CHUNK_BYTES];

	poll(ends, ARRAY_SIZE(ends), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (ends[i].revents & POLLHUP)
			ends[i].fd = -1;
	if ((ends[0].fd < 0 && ends[1].fd < 0) ||
	    fork_away(process->output, 2, &(struct error){ 0 }) != 0)
		return;
	while ((ends[0].fd >= 0 || ends[1].fd >= 0) && poll(ends, ARRAY_SIZE(ends), -1) > 0)
		for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
			if (ends[i].revents && read(ends[i].fd, chunk, sizeof(chunk)) <= 0)
				ends[i].fd = -1;
	_exit(0);
}

/* Docker writes this where the command's output would have gone. */
static int report_unstarted(const struct exec *exec, const struct streams *streams)
{
	const char *line =
		arena_format(&exec->container->store->arena, "%s\r\n", exec->failure.text);

	verdict_log(exec->container, &exec->command, NULL, &exec->failure);
	streams_deliver(streams, 0, line, strlen(line));
	return exec->failure.kind == ERROR_NO_COMMAND ? 127 : 126;
}

int exec_finish(struct exec *exec, const struct streams *streams)
{
	/* With no input at all the pump would type an end of file, and a shell would leave. */
	AUTO_CLOSE int silence =
		exec->process.pty && streams->input_fd < 0 ? eventfd(0, EFD_CLOEXEC) : -1;
	struct streams carried = *streams;
	struct result result;
	struct error err;

	if (exec->unstarted)
		return report_unstarted(exec, streams);
	if (silence >= 0)
		carried.input_fd = silence;

	bool judged = pump_run(&exec->sandbox, &exec->process, &carried, &result, &err) == 0;
	struct verdict verdict = verdict_of(judged ? &result : NULL, &err);

	verdict_log(exec->container, &exec->command, judged ? &result : NULL, &err);
	/* EPIPE: the container has stopped under it, which needs no explaining. */
	if (*verdict.line && (judged || err.errnum != EPIPE))
		streams_deliver(streams, !exec->process.pty, verdict.line, strlen(verdict.line));
	if (verdict.out_of_memory)
		control_order(exec->container, HOLD_OUT_OF_MEMORY, &(struct hold_order){ 0 }, &err);
	if (judged && result.status <= STATUS_SIGNAL)
		discard_later_output(&exec->process);
	return verdict.exit_code;
}

void exec_close(struct exec *exec)
{
	close_slot(&exec->terminal_channel);
	process_close(&exec->process);
	sandbox_close(&exec->sandbox);
}

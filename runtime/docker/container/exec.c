/* exec.c - running one more command in a container. */
#include "docker/container/exec.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/detach_keys.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"
#include "docker/container/program.h"
#include "docker/container/verdict.h"
#include "sandbox/keeper.h"

static int check_not_paused(const struct container *container, struct error *err)
{
	if (!container->state.paused)
		return 0;
	return error_set(err, ERROR_BUSY,
	                 "Container %s is paused, unpause the container before exec",
	                 container->name);
}

int exec_configure(const struct container *container, const json_t *body,
                   struct process_config *out, struct error *err)
{
	json_auto_t *asked = json_deep_copy(body);

	/* docker-py names the container here as well. */
	json_object_del(asked, "Container");
	json_object_del(asked, "ConsoleSize");

	json_auto_t *checked = fields_check(exec_fields, asked, err);
	*out = process_from_json(&container->store->arena, checked);
	process_set_console(out, json_object_get(body, "ConsoleSize"));
	out->detach_keys =
		arena_text(&container->store->arena, document_text(checked, "DetachKeys"));
	if (!checked || detach_keys_parse(out->detach_keys, &(struct detach_keys){ 0 }, err) < 0 ||
	    variables_check(&out->env, err) < 0)
		return -1;
	if (!out->cmd.count)
		return error_set(err, ERROR_INVALID, "No exec command specified");
	if (*out->workdir && *out->workdir != '/')
		return error_set(err, ERROR_INVALID, "Cwd must be an absolute path");
	if (!container_is_running(container))
		return error_set(err, ERROR_BUSY, "container %s is not running", container->id);
	return check_not_paused(container, err);
}

/* What `config` leaves out is taken from the container's main command. */
static int prepare(struct exec *exec, const struct process_config *config, struct error *err)
{
	struct arena *arena = &exec->container->store->arena;
	const char *user = *config->user ? config->user : exec->container->config.process.user;
	struct command *command = &exec->command;

	command->argv = config->cmd;
	command->leave_running = true;
	command->terminal = config->tty ? TERMINAL_PTY : TERMINAL_NONE;
	command->rows = config->rows ?: 24;
	command->columns = config->columns ?: 80;
	if (*config->workdir)
		command->workdir = config->workdir;
	variables_apply(arena, &command->env, &config->env);
	if (config->tty)
		variable_offer(arena, &command->env, "TERM=xterm");
	if (program_set_user(arena, &exec->sandbox, user, command, err) < 0)
		return -1;
	if (program_check(&exec->sandbox, command, err) < 0)
		return error_wrap(err, "OCI runtime exec failed: exec failed: unable to start "
		                       "container process");
	return 0;
}

int exec_start(const struct container *container, const struct process_config *config,
               const char *id, struct exec *out, struct error *err)
{
	AUTO_CLOSE int monitor =
		control_borrow(container, false, &out->sandbox, &out->command, err);
	struct container_request request = { 0 };

	out->container = container;
	if (monitor < 0 || check_not_paused(container, err) < 0 ||
	    keeper_count_run(&container->store->settings, err) < 0)
		return -1;
	out->unstarted = prepare(out, config, &out->failure) < 0;
	close_slot(&out->sandbox.root_fd);
	close_slot(&monitor);
	if (out->unstarted)
		return 0;
	if (sandbox_start(&out->sandbox, &out->command, &out->process, err) < 0)
		return -1;
	if (id && out->process.pty) {
		memcpy(request.exec_id, id, ID_SIZE);
		control_open(container, CONTAINER_TERMINAL, &request, out->process.input,
		             &out->terminal_link, err);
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

/* Double fork. Returns 0 in the grandchild, and 1 in the parent once the child has left its session
 * and closed all descriptors but `kept`. */
static int fork_detached(const int *kept, size_t count, struct error *err)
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
	const int kept[] = { exec->sandbox.channel,   exec->process.input,
		             exec->process.output[0], exec->process.output[1],
		             exec->container->dir_fd, exec->lock_fd };

	if (!exec->unstarted)
		return fork_detached(kept, ARRAY_SIZE(kept), err);
	*err = exec->failure;
	return -1;
}

/* A server that the command left running would die of SIGPIPE at its next line of output. */
static void discard_later_output(const struct process *process)
{
	struct pollfd ends[] = { { process->output[0], POLLIN, 0 },
		                 { process->output[1], POLLIN, 0 } };
	char chunk[CONTAINER_CHUNK_BYTES];

	poll(ends, ARRAY_SIZE(ends), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (ends[i].revents & POLLHUP)
			ends[i].fd = -1;
	if ((ends[0].fd < 0 && ends[1].fd < 0) ||
	    fork_detached(process->output, 2, &(struct error){ 0 }) != 0)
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
	streams_write(streams, 0, line, strlen(line));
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

	int outcome = pump_run(&exec->sandbox, &exec->process, &carried, &result, &err);
	if (outcome == PUMP_DETACHED)
		return EXEC_DETACHED;

	bool has_result = outcome == 0;
	struct verdict verdict =
		verdict_of(&exec->container->store->arena, has_result ? &result : NULL, &err);

	verdict_log(exec->container, &exec->command, has_result ? &result : NULL, &err);
	/* EPIPE means that the container stopped, for which Docker prints nothing. */
	if (*verdict.lines && (has_result || err.errnum != EPIPE))
		streams_write(streams, !exec->process.pty, verdict.lines, strlen(verdict.lines));
	if (verdict.out_of_memory)
		control_request(exec->container, CONTAINER_OUT_OF_MEMORY,
		                &(struct container_request){ 0 }, &err);
	if (has_result && result.status <= STATUS_SIGNAL)
		discard_later_output(&exec->process);
	return verdict.exit_code;
}

void exec_close(struct exec *exec)
{
	close_slot(&exec->lock_fd);
	daemon_disconnect(&exec->terminal_link);
	process_close(&exec->process);
	sandbox_close(&exec->sandbox);
}

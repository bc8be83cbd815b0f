/* launch.c - starting commands, ahead of time where that is possible. */
#include "jail/launch.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "jail/child.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/limits.h"
#include "jail/limits/memory.h"
#include "jail/setup/skeleton.h"
#include "jail/streams.h"
#include "jail/task.h"

static int start_child(struct jail *jail, struct task *task, struct error *err)
{
	int inner[4] = { -1, -1, -1, -1 }, link[2];
	int status = channel_pair(link, err);

	if (status == 0) {
		task->link_fd = link[0];
		inner[3] = link[1];
		if (streams_open(jail, task, inner, err) < 0 ||
		    cgroup_add_task(jail, task, err) < 0 || child_start(jail, task, inner, err) < 0)
			status = -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(inner); i++)
		close_slot(&inner[i]);
	return status;
}

static struct task *make_task(struct jail *jail, uint32_t uid, uint32_t gid, bool pty,
                              struct error *err)
{
	struct task *task = task_new(jail);

	task->uid = uid;
	task->gid = gid;
	task->pty = pty;
	if (start_child(jail, task, err) == 0)
		return task;
	task->state = TASK_OVER;
	return NULL;
}

/* A child that has failed cannot take it, and has left its reason on the link. */
static void send_command(struct task *task, const struct buffer *command)
{
	struct error ignored;

	channel_send(task->link_fd, JAIL_START, command->data, command->size, &ignored);
	task->launched = true;
}

/* The form of a command in which only what the program could notice is left. */
static void encode(struct command command, struct buffer *out)
{
	struct wire wire = wire_writer(out);

	command.timeout_ms = command.cpu_time_ms = command.output_bytes = 0;
	command.leave_running = false;
	wire_command(&wire, &command);
}

static int close_gate(struct jail *jail, struct error *err)
{
	const char *code =
		arena_format(&jail->arena, SPEC_WORKSPACE "/%s", jail->spec->prestart_file);
	AUTO_CLOSE int code_fd =
		file_open_in_root(jail->root_fd, code, O_WRONLY | O_CREAT, SPEC_BLANK_MODE);

	if (code_fd < 0 || write(code_fd, "\n", 1) < 0 ||
	    fchown(code_fd, jail->setup.host_id, jail->setup.host_id) < 0)
		return error_errno(err, "create %s", code);
	if (mknodat(jail->generated_fd, GENERATED_GATE, S_IFIFO | 0644, 0) < 0 ||
	    (jail->gate_fd = openat(jail->generated_fd, GENERATED_GATE, O_RDWR | O_CLOEXEC)) < 0)
		return error_errno(err, "create " SPEC_GATE);
	return 0;
}

/* The FIFO stays open: the interpreter may have found its name and not yet opened it. */
static void open_gate(const struct jail *jail)
{
	if (jail->gate_fd >= 0 && unlinkat(jail->generated_fd, GENERATED_GATE, 0) == 0)
		file_write_fd(jail->gate_fd, "", 1);
}

int launch_ahead(struct jail *jail, struct error *err)
{
	const struct spec *spec = jail->spec;
	bool prestart = jail->order.spare && spec->prestart_file;
	AUTO_BUFFER struct buffer command = { 0 };

	if (prestart && close_gate(jail, err) < 0)
		return -1;
	struct task *task = make_task(jail, spec->uid, spec->gid, false, err);
	if (!task)
		return -1;
	if (prestart) {
		encode(spec->prestart, &command);
		send_command(task, &command);
		init_show_task(jail, task, NULL);
		memory_wake(jail, task->made_us);
	}
	return 0;
}

static bool fits(const struct jail *jail, const struct task *task, const struct command *command)
{
	AUTO_BUFFER struct buffer started = { 0 };
	AUTO_BUFFER struct buffer wanted = { 0 };

	if (poll(&(struct pollfd){ .fd = task->pidfd, .events = POLLIN }, 1, 0) != 0)
		return false;
	if (!task->launched)
		return command->uid == task->uid && command->gid == task->gid &&
		       command->terminal != TERMINAL_PTY;
	encode(jail->spec->prestart, &started);
	encode(*command, &wanted);
	return buffer_equals(&started, &wanted);
}

static struct task *find_task(struct jail *jail, const struct command *command, struct error *err)
{
	struct task *ahead = jail->tasks;

	if (ahead && ahead->state == TASK_AHEAD) {
		if (fits(jail, ahead, command))
			return ahead;
		/* Until it has gone, it counts against the limit on processes. */
		task_end(jail, ahead, STATUS_CANCELLED);
		poll(&(struct pollfd){ .fd = ahead->pidfd, .events = POLLIN }, 1, 100);
	}
	return make_task(jail, command->uid, command->gid, command->terminal == TERMINAL_PTY, err);
}

static void name_task(struct task *task, const struct command *command)
{
	for (size_t i = 0, size = 0; i < command->argv.count && size < sizeof(task->name); i++)
		size += (size_t)snprintf(task->name + size, sizeof(task->name) - size, "%s%s",
		                         i ? " " : "", command->argv.items[i]);
}

int launch_command(struct jail *jail, struct caller *caller, const struct buffer *request,
                   struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, request);
	struct command command = { 0 };

	wire_command(&wire, &command);
	if (wire_finish(&wire, err) < 0)
		return -1;
	if (caller->task || jail->doomed)
		return error_set(err, ERROR_BUSY, "the sandbox takes no command now");
	struct task *task = find_task(jail, &command, err);
	if (!task)
		return -1;
	if (task->pty)
		ioctl(task->streams[0], TIOCSWINSZ,
		      &(struct winsize){ .ws_row = (unsigned short)command.rows,
		                         .ws_col = (unsigned short)command.columns });

	task->started_us = clock_now_us();
	open_gate(jail);
	if (!task->launched)
		send_command(task, request);
	if (limit_in_force(command.timeout_ms))
		task->deadline_us = task->started_us + command.timeout_ms * 1000;
	task->state = TASK_RUNNING;
	task->leave_running = command.leave_running;
	task->caller = caller;
	caller->task = task;
	limits_describe(jail, &command, &task->result);
	name_task(task, &command);
	int status = streams_hand_over(task, &command, err);
	task->forks_refused_before = task->id > 1 ? cgroup_refused_forks(jail) : 0;
	jail->quota.due_us = 0;
	jail->quota.has_new_task = true;
	init_show_task(jail, task, NULL);
	memory_wake(jail, task->started_us);
	return status;
}

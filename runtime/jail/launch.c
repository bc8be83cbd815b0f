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
#include "jail/limits/resize.h"
#include "jail/streams.h"
#include "jail/task.h"

/* The caller of the last command goes first: it has files to save, and a result to deliver. */
enum { PRESTART_DELAY_US = 10000 };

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

static struct task *make_task(struct jail *jail, uint32_t uid, uint32_t gid, bool pty, bool waits,
                              struct error *err)
{
	struct task *task = task_new(jail);

	task->uid = uid;
	task->gid = gid;
	task->pty = pty;
	if (waits && (pipe2(task->barrier, O_CLOEXEC) < 0 ||
	              fcntl(task->barrier[1], F_SETFL, O_NONBLOCK) < 0))
		error_errno(err, "create the start barrier");
	else if (start_child(jail, task, err) == 0)
		return task;
	task->state = TASK_OVER;
	return NULL;
}

/* A child that has failed cannot take it, and has left its reason on the link. */
static void send_command(struct task *task, const struct message *command)
{
	struct error ignored;

	channel_send_fds(task->link_fd, JAIL_START, command->body.data, command->body.size,
	                 command->fds, command->fd_count, &ignored);
	task->launched = true;
}

static void encode(struct prestart prestart, struct buffer *out)
{
	struct wire wire = wire_writer(out);

	out->size = 0;
	wire_prestart(&wire, &prestart);
}

static int create_blank(struct jail *jail, const char *name, struct error *err)
{
	const char *path = arena_format(&jail->arena, SPEC_WORKSPACE "/%s", name);
	AUTO_CLOSE int fd =
		file_open_in_root(jail->root_fd, path, O_WRONLY | O_CREAT, SPEC_BLANK_MODE);

	if (fd < 0 || write(fd, "\n", 1) < 0 ||
	    fchown(fd, jail->setup.host_id, jail->setup.host_id) < 0)
		return error_errno(err, "create %s", path);
	return 0;
}

/* It starts in /, so that it remembers nothing of a working directory that is yet to be filled. */
static int start_interpreter(struct jail *jail, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire reader = wire_reader(&arena, &jail->prestart), writer = wire_writer(&bytes);
	struct prestart prestart = { 0 };
	struct task *task = make_task(jail, jail->spec->uid, jail->spec->gid, false, true, err);

	if (!task)
		return -1;
	wire_prestart(&reader, &prestart);
	strings_add(&arena, &prestart.env,
	            arena_format(&arena, SPEC_BARRIER_VARIABLE "=%d", CHILD_BARRIER_FD));
	struct command command = { .argv = prestart.argv,
		                   .env = prestart.env,
		                   .workdir = "/",
		                   .terminal = prestart.merged ? TERMINAL_MERGED : TERMINAL_NONE };
	wire_command(&writer, &command);
	send_command(task,
	             &(struct message){
			     JAIL_START, bytes, { jail->template_fd }, jail->template_fd >= 0 });
	init_show_task(jail, task, NULL);
	memory_wake(jail, task->made_us);
	return 0;
}

int launch_ahead(struct jail *jail, struct error *err)
{
	const struct spec *spec = jail->spec;

	if (!jail->order.spare || !spec->prestart.argv.count)
		return make_task(jail, spec->uid, spec->gid, false, false, err) ? 0 : -1;
	if (spec->prestart.blank_file && create_blank(jail, spec->prestart.blank_file, err) < 0)
		return -1;
	encode(spec->prestart, &jail->prestart);
	return start_interpreter(jail, err);
}

static bool is_vacant(const struct jail *jail)
{
	for (const struct caller *caller = jail->callers; caller; caller = caller->next)
		if (caller->freezes)
			return false;
	return !jail->tasks && !jail->kill_deadline_us && !jail->doomed;
}

uint64_t launch_tick(struct jail *jail, uint64_t now_us)
{
	struct error ignored; /* the next command then starts cold */

	if (!jail->owes_prestart || !is_vacant(jail))
		return jail->prestart_due_us = NEVER;
	if (jail->prestart_due_us == NEVER)
		jail->prestart_due_us = now_us + PRESTART_DELAY_US;
	if (now_us < jail->prestart_due_us)
		return jail->prestart_due_us;
	jail->owes_prestart = false;
	return start_interpreter(jail, &ignored) < 0 ? now_us : NEVER;
}

static void add_word(struct buffer *out, const char *word)
{
	buffer_add(out, word, strlen(word) + 1);
}

/* Fails if the pipe cannot take it all. The interpreter goes on only once the pipe is closed. */
static bool send_to_barrier(const struct task *task, const struct command *command)
{
	AUTO_BUFFER struct buffer words = { 0 };
	size_t script = command->prestart.argv.count - 1;

	add_word(&words, command->workdir);
	for (size_t i = 0; i < command->env.count; i++)
		add_word(&words, command->env.items[i]);
	add_word(&words, "");
	for (size_t i = script; i < command->argv.count; i++)
		add_word(&words, command->argv.items[i]);
	return write(task->barrier[1], words.data, words.size) == (ssize_t)words.size;
}

static ino_t identify_template(const int *fd)
{
	struct stat file;

	return fd && fstat(*fd, &file) == 0 ? file.st_ino : 0;
}

/* Returns whether the task that was started ahead of time has taken the command. */
static bool offer(const struct jail *jail, const struct task *task, const struct command *command)
{
	AUTO_BUFFER struct buffer wanted = { 0 };

	if (poll(&(struct pollfd){ .fd = task->pidfd, .events = POLLIN }, 1, 0) != 0 ||
	    command->uid != task->uid || command->gid != task->gid ||
	    command->terminal == TERMINAL_PTY)
		return false;
	if (!task->launched)
		return true;
	encode(command->prestart, &wanted);
	return buffer_equals(&jail->prestart, &wanted) &&
	       identify_template(&jail->template_fd) == identify_template(command->template_fd) &&
	       send_to_barrier(task, command);
}

static struct task *find_task(struct jail *jail, const struct command *command, struct error *err)
{
	struct task *ahead = jail->tasks;

	if (ahead && ahead->state == TASK_AHEAD) {
		if (offer(jail, ahead, command))
			return ahead;
		/* Until it has gone, it counts against the limit on processes. */
		task_end(jail, ahead, STATUS_CANCELLED);
		poll(&(struct pollfd){ .fd = ahead->pidfd, .events = POLLIN }, 1, 100);
	}
	return make_task(jail, command->uid, command->gid, command->terminal == TERMINAL_PTY, false,
	                 err);
}

/* The next command is likely to be like the last that an interpreter could have waited for. */
static void expect_next(struct jail *jail, const struct command *command)
{
	if (command->leave_running && command->prestart.argv.count) {
		encode(command->prestart, &jail->prestart);
		close_slot(&jail->template_fd);
		if (command->template_fd)
			jail->template_fd = fcntl(*command->template_fd, F_DUPFD_CLOEXEC, 0);
	}
	jail->owes_prestart = jail->prestart.size && !jail->spec->prestart.argv.count;
}

static void name_task(struct task *task, const struct command *command)
{
	for (size_t i = 0, size = 0; i < command->argv.count && size < sizeof(task->name); i++)
		size += (size_t)snprintf(task->name + size, sizeof(task->name) - size, "%s%s",
		                         i ? " " : "", command->argv.items[i]);
}

int launch_command(struct jail *jail, struct caller *caller, const struct message *request,
                   struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &request->body);
	struct command command = { .template_fd = request->fd_count ? request->fds : NULL };

	wire_command(&wire, &command);
	if (wire_finish(&wire, err) < 0)
		return -1;
	if (caller->task || jail->doomed)
		return error_set(err, ERROR_BUSY, "the sandbox takes no command now");
	if (command.memory_bytes && resize_memory(jail, command.memory_bytes, err) < 0)
		return -1;
	struct task *task = find_task(jail, &command, err);
	if (!task)
		return -1;
	if (task->pty)
		ioctl(task->streams[0], TIOCSWINSZ,
		      &(struct winsize){ .ws_row = (unsigned short)command.rows,
		                         .ws_col = (unsigned short)command.columns });

	task->started_us = clock_now_us();
	close_slot(&task->barrier[0]);
	close_slot(&task->barrier[1]);
	expect_next(jail, &command);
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

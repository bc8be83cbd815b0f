/* caller.c - the channels to the jail, and the requests that come on them. */
#include "jail/caller.h"

#include <sys/stat.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/init.h"
#include "jail/launch.h"
#include "jail/limits/pause.h"
#include "jail/progress.h"
#include "jail/setup/mounts.h"
#include "jail/setup/skeleton.h"
#include "jail/task.h"

struct request {
	struct jail *jail;
	struct caller *caller;
	struct message message;
};

void caller_add(struct jail *jail, int fd)
{
	struct caller *caller = malloc(sizeof(*caller));

	if (!caller)
		abort();
	*caller = (struct caller){ .next = jail->callers, .fd = fd };
	jail->callers = caller;
	/* A caller that stops reading must not stop the jail. */
	fcntl(fd, F_SETFL, O_NONBLOCK);
}

static int serve_open(struct request *request, struct error *err)
{
	const struct jail *jail = request->jail;
	AUTO_CLOSE int code_fd = openat(jail->generated_fd, skeleton_code_dir(jail),
	                                O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat disk;

	if (fstat(jail->disk_fd, &disk) < 0)
		return error_errno(err, "examine the sandbox's disk");
	const struct jail_facts facts = { disk.st_dev, jail->setup.stamp };
	return channel_send_fds(request->caller->fd, ANSWER, &facts, sizeof(facts),
	                        (int[]){ jail->root_fd, code_fd }, 2, err);
}

static int serve_start(struct request *request, struct error *err)
{
	return launch_command(request->jail, request->caller, &request->message, err);
}

/* Orders for a command can cross its result, and are then too late. */
static int serve_signal(struct request *request, struct error *err)
{
	struct signal_order order;

	if (message_read(&request->message, &order, sizeof(order), err) < 0)
		return -1;
	if (request->caller->task)
		task_signal(request->caller->task, order.signal, order.to_group);
	return 0;
}

static int serve_end(struct request *request, struct error *err)
{
	enum status status;

	if (message_read(&request->message, &status, sizeof(status), err) < 0)
		return -1;
	if (status <= STATUS_SIGNAL || status >= STATUS_COUNT)
		return error_set(err, ERROR_SYSTEM, "a command cannot be ended with that status");
	if (request->caller->task)
		task_end(request->jail, request->caller->task, status);
	return 0;
}

static int serve_progress(struct request *request, struct error *err)
{
	struct progress_order order;

	if (message_read(&request->message, &order, sizeof(order), err) < 0)
		return -1;
	progress_request(request->caller, &order);
	return 0;
}

static int serve_share(struct request *request, struct error *err)
{
	if (request->message.fd_count != 1)
		return error_set(err, ERROR_SYSTEM, "no channel came with the request");
	caller_add(request->jail, take_fd(&request->message.fds[0]));
	return 0;
}

static int serve_destroy(struct request *request, struct error *err)
{
	(void)err;
	request->jail->doomed = true;
	for (struct task *task = request->jail->tasks; task; task = task->next)
		if (task->caller)
			task_end(request->jail, task, STATUS_CANCELLED);
	return 0;
}

static int serve_rename(struct request *request, struct error *err)
{
	const struct buffer *name = &request->message.body;

	if (sethostname(name->data, name->size) < 0)
		return error_errno(err, "set the host name");
	skeleton_rename(request->jail, name->data);
	return 0;
}

static int serve_freeze(struct request *request, struct error *err)
{
	uint8_t frozen;

	if (message_read(&request->message, &frozen, sizeof(frozen), err) < 0)
		return -1;
	pause_request(request->jail, request->caller, frozen);
	return 0;
}

/* It is answered when the watchdog's reading comes. */
static int serve_usage(struct request *request, struct error *err)
{
	(void)err;
	request->caller->awaits_usage = true;
	init_order(request->jail, ORDER_READ, NULL, 0);
	return 0;
}

static int serve_spaces(struct request *request, struct error *err)
{
	int proc_fd = request->jail->host_proc_fd;
	AUTO_CLOSE int network_fd = openat(proc_fd, "self/ns/net", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int owner_fd = openat(proc_fd, "self/ns/user", O_RDONLY | O_CLOEXEC);

	if (network_fd < 0 || owner_fd < 0)
		return error_errno(err, "open the sandbox's namespaces");
	return channel_send_fds(request->caller->fd, ANSWER, NULL, 0,
	                        (int[]){ network_fd, owner_fd }, 2, err);
}

static int serve_upper(struct request *request, struct error *err)
{
	const struct jail *jail = request->jail;
	AUTO_CLOSE int fd = jail->upper_fd >= 0
	                            ? file_open_beneath(jail->upper_fd, "files", O_PATH, 0)
	                            : file_open_beneath(jail->disk_fd, "root/files", O_PATH, 0);

	if (fd < 0)
		return error_errno(err, "open the root's changes");
	return channel_send_fds(request->caller->fd, ANSWER, NULL, 0, &fd, 1, err);
}

static int serve_cover(struct request *request, struct error *err)
{
	const struct message *message = &request->message;

	if (message->fd_count != 1 || message->body.size == 0)
		return error_set(err, ERROR_SYSTEM, "no files came with the request");
	AUTO_CLOSE int fd = mounts_cover(request->jail, message->body.data, message->fds[0], err);
	return fd < 0 ? -1 : channel_send_fds(request->caller->fd, ANSWER, NULL, 0, &fd, 1, err);
}

static int serve_uncover(struct request *request, struct error *err)
{
	if (request->message.fd_count != 1)
		return error_set(err, ERROR_SYSTEM, "no mount came with the request");
	if (mounts_uncover(request->jail, request->message.fds[0], err) < 0)
		return -1;
	return channel_send(request->caller->fd, ANSWER, NULL, 0, err);
}

static int serve_calls(struct request *request, struct error *err)
{
	const struct buffer *names = &request->jail->used_calls;

	return channel_send(request->caller->fd, ANSWER, names->data, names->size, err);
}

static int serve_ping(struct request *request, struct error *err)
{
	(void)request, (void)err;
	return 0;
}

static int (*const servers[MESSAGE_TYPE_COUNT])(struct request *request, struct error *err) = {
	[JAIL_OPEN] = serve_open,     [JAIL_START] = serve_start,
	[JAIL_SIGNAL] = serve_signal, [JAIL_END] = serve_end,
	[JAIL_SHARE] = serve_share,   [JAIL_DESTROY] = serve_destroy,
	[JAIL_RENAME] = serve_rename, [JAIL_FREEZE] = serve_freeze,
	[JAIL_USAGE] = serve_usage,   [JAIL_PROGRESS] = serve_progress,
	[JAIL_SPACES] = serve_spaces, [JAIL_CALLS] = serve_calls,
	[JAIL_COVER] = serve_cover,   [JAIL_UNCOVER] = serve_uncover,
	[JAIL_UPPER] = serve_upper,   [JAIL_PING] = serve_ping,
};

static void hang_up(struct jail *jail, struct caller *caller)
{
	struct task *task = caller->task;

	close_slot(&caller->fd);
	caller->freezes = caller->awaits_usage = false;
	caller->freeze_deadline_us = 0;
	if (task) {
		task->caller = NULL;
		task_end(jail, task, STATUS_CANCELLED);
	}
}

void caller_serve(struct jail *jail, struct caller *caller)
{
	struct request request = { jail, caller, { 0 } };
	struct error err;

	if (channel_receive(caller->fd, &request.message, &err) < 0) {
		hang_up(jail, caller);
	} else if (request.message.type >= MESSAGE_TYPE_COUNT || !servers[request.message.type]) {
		error_set(&err, ERROR_SYSTEM, "the jail has no request %u", request.message.type);
		channel_send_error(caller->fd, &err);
	} else if (servers[request.message.type](&request, &err) < 0) {
		channel_send_error(caller->fd, &err);
	}
	message_free(&request.message);
}

void caller_sweep(struct jail *jail)
{
	for (struct caller **link = &jail->callers, *caller; (caller = *link);) {
		if (caller->fd >= 0) {
			link = &caller->next;
			continue;
		}
		*link = caller->next;
		free(caller);
	}
}

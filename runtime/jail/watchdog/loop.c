/* loop.c - init's loop: the jail's orders, exits, system calls and polls. */
#include "jail/watchdog/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/watchdog/calls.h"
#include "jail/watchdog/meter.h"
#include "jail/watchdog/processes.h"
#include "jail/watchdog/reap.h"
#include "jail/watchdog/renames.h"
#include "jail/watchdog/trace.h"
#include "jail/watchdog/victim.h"

enum { STILLNESS_POLL_US = 500 };

static int obey_filesystem(struct watchdog *watchdog, struct message *order, struct error *err)
{
	enum filesystem_role role;
	struct statx mount;

	if (message_read(order, &role, sizeof(role), err) < 0)
		return -1;
	if (role == FILESYSTEM_DISK)
		watchdog->disk_fd = take_fd(&order->fds[0]);
	else if (role == FILESYSTEM_MEMORY)
		buffer_add(&watchdog->tmpfs_fds, &(int){ take_fd(&order->fds[0]) }, sizeof(int));
	else if (statx(order->fds[0], "", AT_EMPTY_PATH, STATX_MNT_ID, &mount) == 0)
		buffer_add(&watchdog->host_mounts, &mount.stx_mnt_id, sizeof(uint64_t));
	else
		return error_errno(err, "identify a mount");
	return 0;
}

static int obey_task(struct watchdog *watchdog, struct message *message, struct error *err)
{
	struct task_order order;
	struct stat marker;

	if (message_read(message, &order, sizeof(order), err) < 0)
		return -1;
	struct watched_task *task = watchdog_task(watchdog, order.id);
	if (!task) {
		if (!(task = malloc(sizeof(*task))))
			abort();
		/* A short program can have been reaped before the jail got to speak of it. */
		*task = (struct watched_task){ .next = watchdog->tasks,
			                       .listener_fd = -1,
			                       .marker_fd = -1,
			                       .main_reaped =
			                               kill(order.pid, 0) < 0 && errno == ESRCH,
			                       .usage.id = order.id };
		watchdog->tasks = task;
	}
	if (order.launched > task->order.launched || order.started > task->order.started)
		meter_wake(watchdog);
	task->order = order;
	if (message->fd_count < 2)
		return 0;
	task->listener_fd = take_fd(&message->fds[0]);
	task->marker_fd = take_fd(&message->fds[1]);
	if (fstat(task->marker_fd, &marker) < 0)
		return error_errno(err, "read a cgroup namespace");
	task->marker = marker.st_ino;
	return 0;
}

static int obey_kill(struct watchdog *watchdog, struct message *message, struct error *err)
{
	struct kill_order order;

	if (message_read(message, &order, sizeof(order), err) < 0 ||
	    reap_kill(watchdog, &order, err) < 0)
		return -1;
	return order.everything ? channel_send(watchdog->jail_fd, EVENT_KILLED, NULL, 0, err) : 0;
}

static int obey_read(struct watchdog *watchdog, struct message *order, struct error *err)
{
	(void)order;
	return meter_poll(watchdog, true, err);
}

static void recheck_now(struct meter *meter)
{
	if (meter->recheck_us)
		meter->recheck_us = meter->poll_due_us = 0;
}

static int obey_ceiling(struct watchdog *watchdog, struct message *order, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	uint64_t bytes;

	if (message_read(order, &bytes, sizeof(bytes), err) < 0)
		return -1;
	meter->ceiling_bytes = MIN(bytes, watchdog->memory_limit_bytes);
	meter->recheck_us = meter->poll_due_us = 0;
	return 0;
}

static int obey_memory_limit(struct watchdog *watchdog, struct message *order, struct error *err)
{
	if (message_read(order, &watchdog->memory_limit_bytes, sizeof(uint64_t), err) < 0)
		return -1;
	return obey_ceiling(watchdog, order, err);
}

static int obey_doze(struct watchdog *watchdog, struct message *order, struct error *err)
{
	struct meter *meter = &watchdog->meter;

	if (message_read(order, &meter->dozing, sizeof(meter->dozing), err) < 0)
		return -1;
	meter->dozing &= meter->reading.idle;
	return meter->dozing ? 0 : meter_poll(watchdog, true, err);
}

static int obey_pause(struct watchdog *watchdog, struct message *message, struct error *err)
{
	struct pause_order order;

	if (message_read(message, &order, sizeof(order), err) < 0)
		return -1;
	watchdog->tracer.owed_serial = order.serial;
	if (order.paused)
		return trace_pause(watchdog, PAUSE_FOR_JAIL, err);
	trace_resume(watchdog, PAUSE_FOR_JAIL);
	meter_resume(watchdog);
	return 0;
}

static int obey_victim(struct watchdog *watchdog, struct message *order, struct error *err)
{
	uint64_t ceiling_bytes;

	if (message_read(order, &ceiling_bytes, sizeof(ceiling_bytes), err) < 0)
		return -1;
	return victim_end(watchdog, ceiling_bytes, err);
}

static int (*const handlers[WATCHDOG_MESSAGE_COUNT])(struct watchdog *, struct message *,
                                                     struct error *) = {
	[ORDER_FILESYSTEM] = obey_filesystem,
	[ORDER_TASK] = obey_task,
	[ORDER_KILL] = obey_kill,
	[ORDER_READ] = obey_read,
	[ORDER_CEILING] = obey_ceiling,
	[ORDER_MEMORY_LIMIT] = obey_memory_limit,
	[ORDER_DOZE] = obey_doze,
	[ORDER_PAUSE] = obey_pause,
	[ORDER_VICTIM] = obey_victim,
};

static int obey(struct watchdog *watchdog, struct error *err)
{
	AUTO_MESSAGE struct message order = { 0 };

	if (channel_receive(watchdog->jail_fd, &order, err) < 0)
		return -1;
	if (order.type >= WATCHDOG_MESSAGE_COUNT || !handlers[order.type])
		return error_set(err, ERROR_SYSTEM, "init has no order %u", order.type);
	return handlers[order.type](watchdog, &order, err);
}

static int answer_pause(struct watchdog *watchdog, struct error *err)
{
	uint32_t serial = watchdog->tracer.owed_serial;
	int still = serial ? trace_is_still(watchdog, err) : 0;

	if (still <= 0)
		return still;
	watchdog->tracer.owed_serial = 0;
	return channel_send(watchdog->jail_fd, EVENT_STOPPED, &serial, sizeof(serial), err);
}

/* The listener hangs up a moment before the last process can be reaped. */
static bool has_processes(struct watchdog *watchdog, const struct watched_task *task)
{
	if (!task->main_reaped || task->listener_fd >= 0)
		return true;
	FOR_EACH_PROCESS (process, watchdog)
		if (process->task == task)
			return true;
	return false;
}

static void forget_finished_tasks(struct watchdog *watchdog)
{
	for (struct watched_task **link = &watchdog->tasks, *task; (task = *link);) {
		if (has_processes(watchdog, task)) {
			link = &task->next;
			continue;
		}
		*link = task->next;
		close_slot(&task->marker_fd);
		free(task);
		recheck_now(&watchdog->meter);
	}
}

enum { POLL_JAIL, POLL_CHILDREN, POLL_SCAN, POLL_VICTIM, POLL_LISTENERS };

static void add_poll(struct buffer *polls, int fd)
{
	buffer_add(polls, &(struct pollfd){ .fd = fd, .events = POLLIN }, sizeof(struct pollfd));
}

static int wait_for_events(const struct watchdog *watchdog, struct buffer *polls, struct error *err)
{
	uint64_t wait_us = less(watchdog->meter.poll_due_us, clock_now_us());

	polls->size = 0;
	add_poll(polls, watchdog->jail_fd);
	add_poll(polls, watchdog->children_fd);
	add_poll(polls, watchdog->scanner.done_fd);
	add_poll(polls, watchdog->victim_fd);
	for (const struct watched_task *task = watchdog->tasks; task; task = task->next)
		add_poll(polls, task->listener_fd);
	wait_us = MIN(wait_us, watchdog->tracer.owed_serial ? STILLNESS_POLL_US : INT32_MAX);
	const struct timespec wait = { (time_t)(wait_us / 1000000),
		                       (long)(wait_us % 1000000) * 1000 };
	if (ppoll((struct pollfd *)polls->data, polls->size / sizeof(struct pollfd), &wait, NULL) <
	            0 &&
	    errno != EINTR)
		return error_errno(err, "wait for events");
	return 0;
}

static int turn(struct watchdog *watchdog, struct buffer *storage, struct error *err)
{
	if (wait_for_events(watchdog, storage, err) < 0)
		return -1;
	const struct pollfd *polls = (const struct pollfd *)storage->data;
	const struct pollfd *listener = &polls[POLL_LISTENERS];

	for (struct watched_task *task = watchdog->tasks; task; task = task->next, listener++)
		if (listener->revents & POLLHUP)
			close_slot(&task->listener_fd);
		else if ((listener->revents & POLLIN) && calls_answer(watchdog, task, err) < 0)
			return -1;
	/* Orders go before exits, so that a task is known by the time that it dies. */
	if (polls[POLL_JAIL].revents)
		return obey(watchdog, err);
	if (polls[POLL_VICTIM].revents) {
		recheck_now(&watchdog->meter);
		if (victim_report(watchdog, err) < 0)
			return -1;
	}
	if ((polls[POLL_CHILDREN].revents && reap_all(watchdog, err) < 0) ||
	    (polls[POLL_SCAN].revents && meter_hear_scan(watchdog, err) < 0) ||
	    answer_pause(watchdog, err) < 0)
		return -1;
	forget_finished_tasks(watchdog);
	return clock_now_us() >= watchdog->meter.poll_due_us ? meter_poll(watchdog, false, err) : 0;
}

/* From Linux 6.12, a thread with a short time slice takes a core as soon as it wakes. Otherwise it
 * can wait some 3 ms behind the program or a scan, in which 40 MB can be filled. */
static void ask_for_short_slices(void)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attributes = { sizeof(attributes), .nice = getpriority(PRIO_PROCESS, 0),
		         .slice_ns = 100000 };

	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int watchdog_run(struct watchdog *watchdog, struct error *err)
{
	AUTO_BUFFER struct buffer polls = { 0 };
	sigset_t children;

	watchdog->disk_fd = watchdog->victim_fd = watchdog->processes.loadavg_fd = -1;
	watchdog->meter.ceiling_bytes = watchdog->memory_limit_bytes;
	watchdog->meter.poll_due_us = NEVER;
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_SETMASK, &children, NULL);
	watchdog->children_fd = signalfd(-1, &children, SFD_CLOEXEC);
	if (watchdog->children_fd < 0)
		return error_errno(err, "start the watchdog");
	if (scanner_open(&watchdog->scanner, watchdog->proc_fd, err) < 0 ||
	    renames_open(watchdog, err) < 0 ||
	    channel_send(watchdog->jail_fd, EVENT_READY, NULL, 0, err) < 0)
		return -1;
	ask_for_short_slices();
	while (turn(watchdog, &polls, err) == 0)
		;
	return -1;
}

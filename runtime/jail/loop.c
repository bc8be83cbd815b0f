/* loop.c - the jail's one loop. */
#include "jail/loop.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/caller.h"
#include "jail/events.h"
#include "jail/launch.h"
#include "jail/limits/cpu.h"
#include "jail/limits/disk.h"
#include "jail/limits/memory.h"
#include "jail/limits/pause.h"
#include "jail/progress.h"
#include "jail/task.h"

/* A descriptor that is waited on. Handlers free nothing, so `object` stays valid for the turn. */
struct source {
	int (*handle)(struct jail *jail, void *object, short events, struct error *err);
	void *object;
};

struct sources {
	struct buffer polls, sources;
};

static int lost(struct error *err, const char *what)
{
	error_set(err, ERROR_SYSTEM, "%s, so the sandbox was ended with no verdict; run it again",
	          what);
	err->errnum = ECANCELED;
	return -1;
}

int loop_check_servers(const struct jail *jail, struct error *err)
{
	for (int i = 0; i < (int)jail->setup.server_count; i++) {
		struct pollfd server = { .fd = SETUP_SERVER_FD + i, .events = POLLIN };
		if (poll(&server, 1, 0) <= 0)
			continue;
		if (channel_peek_error(server.fd, err) < 0)
			return error_wrap(err, "%s", jail->spec->layers.items[i]);
		return lost(err, "the image server was killed");
	}
	return 0;
}

static int hear_server(struct jail *jail, void *object, short events, struct error *err)
{
	(void)object, (void)events;
	return loop_check_servers(jail, err);
}

static int hear_keeper(struct jail *jail, void *object, short events, struct error *err)
{
	AUTO_MESSAGE struct message stir = { 0 };

	(void)object, (void)events;
	if (channel_expect(SETUP_KEEPER_FD, SETUP_STIR, 0, &stir, err) < 0)
		return lost(err, "the keeper was stopped or killed");
	memory_stir(jail);
	return 0;
}

static int hear_init(struct jail *jail, void *object, short events, struct error *err)
{
	(void)object, (void)events;
	if (events_hear(jail, err) == 0)
		return 0;
	return err->errnum == EPIPE || err->errnum == ECONNRESET ? lost(err, "its init was killed")
	                                                         : -1;
}

static int hear_walker(struct jail *jail, void *object, short events, struct error *err)
{
	(void)object, (void)events;
	return disk_hear_walker(jail, err);
}

static int hear_link(struct jail *jail, void *task, short events, struct error *err)
{
	(void)events, (void)err;
	task_hear_link(jail, task);
	return 0;
}

static int hear_listener(struct jail *jail, void *object, short events, struct error *err)
{
	struct task *task = object;

	(void)jail, (void)err;
	if (events & POLLHUP)
		close_slot(&task->notify_fd);
	return 0;
}

static int hear_caller(struct jail *jail, void *caller, short events, struct error *err)
{
	(void)events, (void)err;
	if (!jail->kill_deadline_us)
		caller_serve(jail, caller);
	return 0;
}

static void add(struct sources *all, int fd, short events, struct source source)
{
	if (fd < 0)
		return;
	buffer_add(&all->polls, &(struct pollfd){ .fd = fd, .events = events },
	           sizeof(struct pollfd));
	buffer_add(&all->sources, &source, sizeof(source));
}

static void gather(const struct jail *jail, struct sources *all)
{
	all->polls.size = all->sources.size = 0;
	add(all, jail->init_fd, POLLIN, (struct source){ hear_init, NULL });
	add(all, jail->disk.walker_fd, POLLIN, (struct source){ hear_walker, NULL });
	for (struct task *task = jail->tasks; task; task = task->next) {
		add(all, task->link_fd, POLLIN, (struct source){ hear_link, task });
		add(all, task->notify_fd, 0, (struct source){ hear_listener, task });
	}
	for (struct caller *caller = jail->callers; caller && !jail->kill_deadline_us;
	     caller = caller->next)
		add(all, caller->fd, POLLIN, (struct source){ hear_caller, caller });
	/* Last, so that a loss which came before a program's exit is seen in the same turn. */
	add(all, SETUP_KEEPER_FD, POLLIN, (struct source){ hear_keeper, NULL });
	for (int i = 0; i < (int)jail->setup.server_count; i++)
		add(all, SETUP_SERVER_FD + i, POLLIN, (struct source){ hear_server, NULL });
}

static int turn(struct jail *jail, struct sources *all, uint64_t due_us, struct error *err)
{
	gather(jail, all);
	struct pollfd *polls = (struct pollfd *)all->polls.data;
	const struct source *sources = (const struct source *)all->sources.data;
	size_t count = all->polls.size / sizeof(*polls);

	if (poll(polls, count, clock_ms_until(due_us)) < 0)
		return errno == EINTR ? 0 : error_errno(err, "wait for events");
	for (size_t i = 0; i < count; i++)
		if (polls[i].revents &&
		    sources[i].handle(jail, sources[i].object, polls[i].revents, err) < 0)
			return -1;
	return 0;
}

static bool is_wanted(const struct jail *jail)
{
	for (const struct caller *caller = jail->callers; caller; caller = caller->next)
		if (!jail->doomed || caller->task)
			return true;
	return false;
}

/* Returns when to call it again. */
static uint64_t enforce_limits(struct jail *jail, uint64_t now_us)
{
	uint64_t memory_us = memory_tick(jail, now_us), disk_us = disk_tick(jail, now_us);
	uint64_t cpu_us = cpu_tick(jail, now_us), pause_us = pause_tick(jail, now_us);

	return MIN(MIN(memory_us, disk_us), MIN(cpu_us, pause_us));
}

int loop_run(struct jail *jail, struct error *err)
{
	struct sources all = { 0 };

	for (;;) {
		uint64_t now_us = clock_now_us();
		task_settle_all(jail, now_us);
		caller_sweep(jail);
		progress_report_all(jail);
		if (!is_wanted(jail))
			return 0;
		uint64_t prestart_us = launch_tick(jail, now_us);
		uint64_t due_us = enforce_limits(jail, now_us);
		if (jail->kill_deadline_us && now_us >= jail->kill_deadline_us)
			return lost(err, "its init does not answer");
		if (jail->failed) {
			*err = jail->failure;
			return -1;
		}
		due_us = MIN(MIN(due_us, prestart_us), jail->kill_deadline_us ?: NEVER);
		if (turn(jail, &all, MIN(due_us, task_due_us(jail)), err) < 0)
			return -1;
	}
}

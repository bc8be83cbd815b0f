/* task.c - the life of one command, from its start to its verdict. */
#include "jail/task.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/cpu.h"
#include "jail/pidns_call.h"
#include "jail/verdict.h"

/* Killing goes in rounds, each twice as long as the last: 2 ms, 4 ms and so on. */
enum { ROUND_OF_PAUSING = 2, ROUND_OF_STRANGERS = 8, ROUND_OF_GIVING_UP = 12 };

/* Both are longer than all the rounds together. */
enum { INIT_ANSWER_US = 12000000, LAST_WALK_US = 10000000 };

struct task *task_new(struct jail *jail)
{
	struct task *task = malloc(sizeof(*task));

	if (!task)
		abort();
	*task = (struct task){ .next = jail->tasks,
		               .id = ++jail->tasks_made,
		               .made_us = clock_now_us(),
		               .deadline_us = NEVER,
		               .streams = { -1, -1, -1 },
		               .barrier = { -1, -1 },
		               .pidfd = -1,
		               .link_fd = -1,
		               .notify_fd = -1,
		               .cgroup_fd = -1 };
	return jail->tasks = task;
}

static void task_free(struct jail *jail, struct task *task)
{
	jail->quota.retired_us += task->result.cpu_us;
	cgroup_remove_task(jail, task);
	for (size_t i = 0; i < ARRAY_SIZE(task->streams); i++)
		close_slot(&task->streams[i]);
	close_slot(&task->barrier[0]);
	close_slot(&task->barrier[1]);
	close_slot(&task->pidfd);
	close_slot(&task->link_fd);
	close_slot(&task->notify_fd);
	free(task);
}

/* Each process has the task's filter from before its first fork, and cannot leave it. */
static bool has_processes(const struct task *task)
{
	return !task->exited || task->link_fd >= 0 || task->notify_fd >= 0;
}

static bool is_alone(const struct jail *jail, const struct task *task)
{
	return jail->tasks == task && !task->next;
}

static void order_kill(struct jail *jail, const struct task *task)
{
	/* A task that was started ahead of time is ended to make way for another. */
	const struct kill_order order = { .task = task->id,
		                          .everything = is_alone(jail, task) && task->started_us,
		                          .pause = task->kill_rounds >= ROUND_OF_PAUSING,
		                          .strangers = task->kill_rounds >= ROUND_OF_STRANGERS };

	/* This much does not wait for init. */
	pidfd_send_signal(task->pidfd, SIGKILL, NULL, 0);
	if (jail->kill_deadline_us)
		return;
	init_order(jail, ORDER_KILL, &order, sizeof(order));
	if (order.everything)
		jail->kill_deadline_us = clock_now_us() + INIT_ANSWER_US;
}

static void kill_round(struct jail *jail, struct task *task)
{
	if (task->cgroup_fd >= 0)
		cgroup_write(jail, task->cgroup_fd, "cgroup.kill", 1);
	else
		order_kill(jail, task);
	task->state = TASK_ENDING;
	task->deadline_us =
		clock_now_us() + (2000ULL << MIN(task->kill_rounds, ROUND_OF_GIVING_UP));
	task->kill_rounds++;
}

void task_end(struct jail *jail, struct task *task, enum status status)
{
	if (!task_is_alive(task))
		return;
	verdict_by_limit(jail, task, status);
	kill_round(jail, task);
}

static int signal_group(void *context)
{
	const int *pid_and_signal = context;

	return kill(-pid_and_signal[0], pid_and_signal[1]) < 0;
}

void task_signal(const struct task *task, int signal, bool to_group)
{
	if (task->exited)
		return;
	if (!to_group || pidns_call_run(signal_group, (int[]){ task->pid, signal }) < 0)
		pidfd_send_signal(task->pidfd, signal, NULL, 0);
}

void task_hear_link(struct jail *jail, struct task *task)
{
	AUTO_MESSAGE struct message ready = { 0 };

	if (channel_expect(task->link_fd, ANSWER, 2, &ready, &task->failure) == 0) {
		init_show_task(jail, task, ready.fds);
		task->notify_fd = take_fd(&ready.fds[0]);
		return;
	}
	task->failed = task->failure.errnum != EPIPE;
	close_slot(&task->link_fd);
}

struct task *task_find(const struct jail *jail, uint32_t id)
{
	struct task *task = jail->tasks;

	while (task && task->id != id)
		task = task->next;
	return task;
}

void task_hear_usage(struct jail *jail, const struct task_usage *usage)
{
	struct task *task = task_find(jail, usage->id);

	if (!task)
		return;
	task->reached_pids |= usage->reached_pids;
	task->filled_disk |= usage->filled_disk;
	if (jail->cgroup_fd < 0)
		task->result.cpu_us = MAX(task->result.cpu_us, usage->cpu_us);
	if (jail_has(jail, CONTROLLER_MEMORY))
		return;
	task->memory_bytes = usage->memory_bytes;
	task->result.peak_memory_bytes =
		MAX(task->result.peak_memory_bytes, usage->peak_memory_bytes);
}

static struct task *owner_of(const struct jail *jail, const struct death *death)
{
	for (struct task *task = jail->tasks; task; task = task->next)
		if (!task->exited && task->pid == death->pid)
			return task;
	return task_find(jail, death->task.id);
}

void task_hear_death(struct jail *jail, const struct death *death)
{
	struct task *task = owner_of(jail, death);

	if (!task) {
		jail->quota.retired_us += jail->cgroup_fd < 0 ? death->cpu_us : 0;
		return;
	}
	task_hear_usage(jail, &death->task);
	task->reaped_cpu_us += death->cpu_us;
	task->likely_peak_bytes = MAX(task->likely_peak_bytes, death->likely_peak_bytes);
	if (!task->exited && task->pid == death->pid) {
		task->exited = true;
		verdict_by_exit(task, death->status);
	}
}

static void report(struct jail *jail, struct task *task)
{
	struct caller *caller = task->caller;
	struct error ignored;

	cpu_close_account(jail, task);
	verdict_complete(jail, task);
	if (!caller || jail->failed)
		return;
	if (task->failed)
		channel_send_error(caller->fd, &task->failure);
	else
		channel_send(caller->fd, JAIL_RESULT, &task->result, sizeof(task->result),
		             &ignored);
	caller->task = NULL;
	task->caller = NULL;
}

/* A program that is the sandbox's only one and has passed the disk limit gets that verdict, even
 * if it finished before a walk could tell. */
static bool awaits_last_walk(struct jail *jail, struct task *task, uint64_t now_us)
{
	struct disk_watch *disk = &jail->disk;

	if (disk->walker_fd < 0 || !task->caller || task->result.status > STATUS_SIGNAL ||
	    !is_alone(jail, task))
		return false;
	if (!task->disk_deadline_us) {
		task->disk_deadline_us = now_us + LAST_WALK_US;
		disk->wants_walk = true;
	}
	if (disk->wants_walk || disk->walking)
		return now_us < (task->deadline_us = task->disk_deadline_us);
	if (disk->over)
		result_end_by(&task->result, STATUS_DISK);
	return false;
}

static void outlive_main_process(struct jail *jail, struct task *task, uint64_t now_us)
{
	if (!task->leave_running) {
		kill_round(jail, task);
	} else if (!awaits_last_walk(jail, task, now_us)) {
		report(jail, task);
		task->state = TASK_LEFT;
	}
}

static void settle(struct jail *jail, struct task *task, uint64_t now_us)
{
	if (!has_processes(task)) {
		if (awaits_last_walk(jail, task, now_us))
			return;
		report(jail, task);
		task->state = TASK_OVER;
	} else if (task->state <= TASK_RUNNING && task->exited && task->link_fd < 0) {
		outlive_main_process(jail, task, now_us);
	} else if (task->state == TASK_RUNNING && now_us >= task->deadline_us) {
		task_end(jail, task, STATUS_TIMEOUT);
	} else if (task->result.cpu_us >= cpu_time_limit_us(task)) {
		task_end(jail, task, STATUS_CPU_TIME);
	} else if (task->state == TASK_ENDING && now_us >= task->deadline_us) {
		kill_round(jail, task);
		/* What is left is stuck in the kernel, as on a dead mount, and runs no more. */
		if (task->kill_rounds > ROUND_OF_GIVING_UP)
			report(jail, task);
	}
}

void task_settle_all(struct jail *jail, uint64_t now_us)
{
	for (struct task **link = &jail->tasks, *task; (task = *link);) {
		settle(jail, task, now_us);
		if (task->state == TASK_OVER) {
			*link = task->next;
			task_free(jail, task);
		} else {
			link = &task->next;
		}
	}
}

uint64_t task_due_us(const struct jail *jail)
{
	uint64_t due_us = NEVER;

	for (const struct task *task = jail->tasks; task; task = task->next)
		if (task->result.cpu_us >= cpu_time_limit_us(task) && !task->exited)
			due_us = 0;
		else if (task->state != TASK_LEFT)
			due_us = MIN(due_us, task->deadline_us);
	return due_us;
}

/* task.c - the life of one command, from its start to its verdict. */
#include "jail/task.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/cpu.h"
#include "jail/limits/pause.h"
#include "jail/limits/upper.h"
#include "jail/pidns_call.h"
#include "jail/watchdog/memory.h"
#include "jail/watchdog/proc_scan.h"

/* Killing goes in rounds, each twice as long as the last: 2 ms, 4 ms and so on. */
enum { ROUND_OF_PAUSING = 2, ROUND_OF_STRANGERS = 8, ROUND_OF_GIVING_UP = 12 };

struct task *task_new(struct jail *jail)
{
	struct task *task = malloc(sizeof(*task));

	if (!task)
		abort();
	*task = (struct task){ .next = jail->tasks,
		               .number = ++jail->tasks_made,
		               .made_us = clock_now_us(),
		               .deadline_us = NEVER,
		               .streams = { -1, -1, -1 },
		               .pidfd = -1,
		               .link_fd = -1,
		               .notify_fd = -1,
		               .cgroup_fd = -1 };
	return jail->tasks = task;
}

static void task_free(struct jail *jail, struct task *task)
{
	for (size_t i = 0; i < jail->census.count; i++)
		if (jail->census.members[i].task == task)
			jail->census.members[i].task = NULL;
	jail->ration.retired_us += task->result.cpu_us;
	cgroup_remove_task(jail, task);
	for (size_t i = 0; i < ARRAY_SIZE(task->streams); i++)
		close_slot(&task->streams[i]);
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

static void kill_by_census(struct jail *jail, const struct task *task)
{
	bool alone = jail->tasks == task && !task->next;
	/* A process that forks and exits without pause can stay ahead of a census. */
	bool pause = !alone && task->kill_rounds >= ROUND_OF_PAUSING && !jail->paused;

	if (pause)
		pause_begin(jail);
	proc_scan_take(jail);
	cpu_read(jail);
	for (size_t i = 0; i < jail->census.count; i++) {
		const struct member *member = &jail->census.members[i];
		if (member->task == task ||
		    (!member->task && task->kill_rounds >= ROUND_OF_STRANGERS))
			proc_scan_signal(jail, member, SIGKILL);
	}
	if (alone)
		init_signal_all(jail, SIGKILL);
	if (pause)
		pause_end(jail);
}

static void kill_round(struct jail *jail, struct task *task)
{
	if (task->cgroup_fd >= 0)
		cgroup_kill(task);
	else
		kill_by_census(jail, task);
	task->state = TASK_ENDING;
	task->deadline_us =
		clock_now_us() + (2000ULL << MIN(task->kill_rounds, ROUND_OF_GIVING_UP));
	task->kill_rounds++;
}

static void judge(struct task *task, enum status status)
{
	if (task->judged)
		return;
	result_end_by(&task->result, status);
	if (status == STATUS_SIGNAL) {
		task->result.signal = SIGSYS;
		task->result.exit_code = 128 + SIGSYS;
	}
	task->result.duration_us = clock_now_us() - task->started_us;
	task->judged = true;
}

void task_end(struct jail *jail, struct task *task, enum status status)
{
	if (!task_is_alive(task))
		return;
	/* A limit can be passed by what a program leaves behind, just as it exits. */
	task->judged &= status != STATUS_MEMORY && status != STATUS_DISK;
	judge(task, status);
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

void task_hear_link(struct task *task)
{
	AUTO_MESSAGE struct message ready = { 0 };

	if (channel_expect(task->link_fd, ANSWER, 1, &ready, &task->failure) == 0 &&
	    message_read(&ready, &task->marker, sizeof(task->marker), &task->failure) == 0) {
		task->notify_fd = take_fd(&ready.fds[0]);
		return;
	}
	task->failed = task->failure.errnum != EPIPE;
	close_slot(&task->link_fd);
}

static struct task *owner_of(const struct jail *jail, pid_t pid)
{
	const struct member *member = proc_scan_find(jail, pid);

	for (struct task *task = jail->tasks; task; task = task->next)
		if (!task->exited && task->pid == pid)
			return task;
	if (member && member->task)
		return member->task;
	return jail->tasks && !jail->tasks->next ? jail->tasks : NULL;
}

static void judge_by_exit(struct task *task, int status)
{
	struct result *result = &task->result;

	if (task->judged)
		return;
	judge(task, WIFSIGNALED(status) ? STATUS_SIGNAL : status ? STATUS_EXIT : STATUS_OK);
	result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	result->exit_code = result->signal ? 128 + result->signal : WEXITSTATUS(status);
}

static uint64_t microseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

void task_hear_death(struct jail *jail, const struct death *death)
{
	const struct rusage *usage = &death->usage;
	uint64_t cpu_us = microseconds(usage->ru_utime) + microseconds(usage->ru_stime);
	struct task *task = owner_of(jail, death->pid);

	jail->census.taken_us = 0; /* it would count this process twice */
	if (!task) {
		jail->ration.retired_us += jail->cgroup_fd < 0 ? cpu_us : 0;
		return;
	}
	task->reaped_cpu_us += cpu_us;
	task->largest_bytes = MAX(task->largest_bytes, (uint64_t)usage->ru_maxrss << 10);
	task->faulted_bytes += (uint64_t)usage->ru_minflt * (uint64_t)getpagesize();
	if (!task->exited && task->pid == death->pid) {
		task->exited = true;
		judge_by_exit(task, death->status);
	}
}

/* A program that was over a limit has that verdict, although it ended before it was caught. */
static void judge_in_hindsight(struct jail *jail, struct task *task)
{
	struct result *result = &task->result;

	task->disk_peak_bytes = MAX(task->disk_peak_bytes, memory_disk_bytes(jail));
	result->peak_memory_bytes = memory_peak(jail, task);
	if (result->status > STATUS_SIGNAL)
		return;
	bool alone = jail->tasks == task && !task->next;
	if (result->peak_memory_bytes > jail_limit(jail, LIMIT_MEMORY) ||
	    (result->status != STATUS_OK && jail_has(jail, CONTROLLER_MEMORY) &&
	     cgroup_read(task->cgroup_fd, "memory.events", "oom_kill ")))
		result_end_by(result, STATUS_MEMORY);
	else if (alone && upper_is_over(jail, NEVER))
		result_end_by(result, STATUS_DISK);
}

static void report(struct jail *jail, struct task *task)
{
	struct caller *caller = task->caller;
	struct error ignored;

	cpu_close_account(jail, task);
	if (!caller)
		return;
	judge_in_hindsight(jail, task);
	if (task->failed)
		channel_send_error(caller->fd, &task->failure);
	else
		channel_send(caller->fd, JAIL_RESULT, &task->result, sizeof(task->result),
		             &ignored);
	caller->task = NULL;
	task->caller = NULL;
}

static void outlive_main_process(struct jail *jail, struct task *task)
{
	if (!task->leave_running) {
		kill_round(jail, task);
		return;
	}
	report(jail, task);
	task->state = TASK_LEFT;
}

static void settle(struct jail *jail, struct task *task, uint64_t now_us)
{
	if (!has_processes(task)) {
		report(jail, task);
		task->state = TASK_OVER;
	} else if (task->state <= TASK_RUNNING && task->exited && task->link_fd < 0) {
		outlive_main_process(jail, task);
	} else if (task->state == TASK_RUNNING && now_us >= task->deadline_us) {
		task_end(jail, task, STATUS_TIMEOUT);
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
		if (task->state != TASK_LEFT)
			due_us = MIN(due_us, task->deadline_us);
	return due_us;
}

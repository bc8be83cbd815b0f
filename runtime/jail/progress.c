/* progress.c - reports on a command that is still running. */
#include "jail/progress.h"

#include "base/channel.h"
#include "base/clock.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/cpu.h"
#include "jail/verdict.h"

/* The order can cross the command's result, which then stands for the report. */
void progress_request(struct caller *caller, const struct progress_order *order)
{
	struct task *task = caller->task;

	if (!task)
		return;
	caller->progress = order->measure ? PROGRESS_UNMEASURED : PROGRESS_DUE;
	if (order->timeout_ms && task->state == TASK_RUNNING)
		task->deadline_us = order->timeout_ms == LIMIT_NONE
		                            ? NEVER
		                            : clock_now_us() + order->timeout_ms * 1000;
}

static void report(struct jail *jail, struct caller *caller)
{
	struct task *task = caller->task;
	struct error ignored;

	cpu_read(jail);
	verdict_complete(jail, task);
	channel_send(caller->fd, JAIL_PROGRESS, &task->result, sizeof(task->result), &ignored);
	task->result.notices.count = task->result.denial_count = 0;
	task->told_pids = task->reached_pids;
	task->told_disk = task->filled_disk;
	task->forks_refused_before = cgroup_refused_forks(jail);
	caller->progress = PROGRESS_NONE;
}

void progress_report_all(struct jail *jail)
{
	for (struct caller *caller = jail->callers; caller; caller = caller->next) {
		const struct task *task = caller->task;
		if (!task)
			caller->progress = PROGRESS_NONE;
		if (!task || task->state != TASK_RUNNING || task->exited || task->link_fd >= 0 ||
		    task->failed)
			continue;
		if (caller->progress == PROGRESS_DUE) {
			report(jail, caller);
		} else if (caller->progress == PROGRESS_UNMEASURED) {
			caller->progress = PROGRESS_MEASURING;
			init_order(jail, ORDER_READ, NULL, 0);
		}
	}
}

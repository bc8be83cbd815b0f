/* verdict.c - a task's status, and the notices that go with it. */
#include "jail/verdict.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "jail/limits/cgroup.h"

/* The first cause is the verdict. */
static bool judge(struct task *task, enum status status)
{
	if (task->judged)
		return false;
	result_end_by(&task->result, status);
	task->result.duration_us = clock_now_us() - task->started_us;
	return task->judged = true;
}

void verdict_by_exit(struct task *task, int status)
{
	struct result *result = &task->result;

	if (!judge(task, WIFSIGNALED(status) ? STATUS_SIGNAL : status ? STATUS_EXIT : STATUS_OK))
		return;
	result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	result->exit_code = result->signal ? 128 + result->signal : WEXITSTATUS(status);
}

static void note_background_end(struct jail *jail, const struct task *task, enum status status)
{
	int limit = result_limit(&(struct result){ .status = status });

	if (limit >= 0)
		notices_add(&jail->notices, NOTICE_PROCESS_ENDED, limit,
		            "what `%s` left running was ended by the %s limit", task->name,
		            status_name(status));
	else if (status == STATUS_SIGNAL)
		notices_add(&jail->notices, NOTICE_PROCESS_ENDED, NOTICE_NO_LIMIT,
		            "what `%s` left running was ended for a system call that the profile "
		            "forbids",
		            task->name);
}

void verdict_by_limit(struct jail *jail, struct task *task, enum status status)
{
	if (task->state == TASK_LEFT) {
		note_background_end(jail, task, status);
		return;
	}
	/* A limit can be passed by what a program leaves behind, just as it exits. */
	task->judged &= status != STATUS_MEMORY && status != STATUS_DISK;
	if (judge(task, status) && status == STATUS_SIGNAL) {
		task->result.signal = SIGSYS;
		task->result.exit_code = 128 + SIGSYS;
	}
}

static bool was_killed_by_cgroup(struct jail *jail, const struct task *task)
{
	return jail_has(jail, CONTROLLER_MEMORY) &&
	       cgroup_read(jail, task->cgroup_fd, "memory.events", "oom_kill ");
}

static bool died_of_memory(struct jail *jail, const struct task *task)
{
	const struct result *result = &task->result;

	if (jail->spec->memory_ends_process)
		return result->signal == SIGKILL && was_killed_by_cgroup(jail, task);
	return result->peak_memory_bytes > jail_limit(jail, LIMIT_MEMORY) ||
	       (result->status != STATUS_OK && was_killed_by_cgroup(jail, task));
}

/* Only a peak that a reading saw is certain. The estimate for a short program is reported if it is
 * plausible: had it really passed the limit, a reading would have seen it. */
static void settle_peak(struct jail *jail, struct task *task)
{
	struct result *result = &task->result;
	uint64_t limit = jail_limit(jail, LIMIT_MEMORY);

	if (result->status <= STATUS_SIGNAL && died_of_memory(jail, task))
		result_end_by(result, STATUS_MEMORY);
	else if (jail->spec->memory_ends_process && was_killed_by_cgroup(jail, task))
		notices_add(&result->notices, NOTICE_PROCESS_ENDED, LIMIT_MEMORY,
		            "a process was ended by the memory limit");
	if (task->likely_peak_bytes <= limit)
		result->peak_memory_bytes = MAX(result->peak_memory_bytes, task->likely_peak_bytes);
}

void verdict_complete(struct jail *jail, struct task *task)
{
	struct notices *notices = &task->result.notices;

	if (task->state == TASK_LEFT && was_killed_by_cgroup(jail, task))
		note_background_end(jail, task, STATUS_MEMORY);
	if (!task->caller)
		return;
	settle_peak(jail, task);
	if (task->filled_disk && !task->told_disk)
		notices_add(notices, NOTICE_DISK, LIMIT_DISK, "the sandbox's disk filled");
	if ((task->reached_pids && !task->told_pids) ||
	    cgroup_refused_forks(jail) > task->forks_refused_before)
		notices_add(notices, NOTICE_PIDS, LIMIT_PIDS,
		            "the sandbox reached its limit on processes and threads, past which "
		            "a fork or a new thread is refused");
	notices_merge(notices, &jail->notices);
	jail->notices.count = 0;
}

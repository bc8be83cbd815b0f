/* reap.c - collecting the processes that have exited or stopped, and killing a task's. */
#include "jail/watchdog/reap.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "jail/watchdog/meter.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/processes.h"
#include "jail/watchdog/trace.h"

/* So that a stream of forks cannot keep init from its polls. */
enum { MAX_REAPED_AT_ONCE = 64 };

static struct watched_task *owner_of(const struct watchdog *watchdog, pid_t pid)
{
	const struct process *process = processes_find(watchdog, pid);

	for (struct watched_task *task = watchdog->tasks; task; task = task->next)
		if (!task->main_reaped && task->order.pid == pid)
			return task;
	if (process && process->task)
		return process->task;
	return watchdog->tasks && !watchdog->tasks->next ? watchdog->tasks : NULL;
}

static uint64_t microseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

/* For a program too short to be polled at its peak. ru_maxrss counts mapped files as well: take
 * off those that were seen, and allow no more pages than there were faults, unless some were huge.
 * Beside more than an interpreter's worth of files, what was not seen could be anything. */
static uint64_t likely_peak_bytes(const struct watched_task *task, const struct rusage *usage)
{
	enum { FAULT_AROUND_BYTES = 64 << 10 }; /* the most that one fault maps of a file */
	const uint64_t faults = (uint64_t)usage->ru_minflt + (uint64_t)usage->ru_majflt;
	const uint64_t bytes = less((uint64_t)usage->ru_maxrss << 10, task->mapped_file_bytes);

	if (task->mapped_file_bytes > MIB(64))
		return 0;
	return task->has_huge_pages || bytes > faults * FAULT_AROUND_BYTES
	               ? bytes
	               : MIN(bytes, (uint64_t)usage->ru_minflt * (uint64_t)getpagesize());
}

/* A refused fork leaves no trace. But a program that exits at once has then made as many processes
 * and threads as the limit allows, and made none after one was seen to end. */
static int note_limits_at_exit(struct watchdog *watchdog, const struct watched_task *task,
                               int status, struct error *err)
{
	pid_t last_pid = processes_last_pid(watchdog, err);
	uint64_t threads = 0;

	if (last_pid < 0)
		return -1;
	bool made_all_first = !task->lost_pids || task->last_pid_at_first_loss == last_pid;
	if (made_all_first && (last_pid > task->order.pid || status)) {
		threads = less((uint64_t)last_pid + 1, (uint64_t)task->order.pid);
		FOR_EACH_PROCESS (process, watchdog)
			threads += process->pid < task->order.pid ? process->threads : 0;
	}
	return meter_note_limits(watchdog, threads == watchdog->pids_limit ? threads : 0, err);
}

static int report_death(struct watchdog *watchdog, pid_t pid, int status,
                        const struct rusage *usage, struct error *err)
{
	struct watched_task *task = owner_of(watchdog, pid);
	struct process *process = processes_find(watchdog, pid);
	struct death death = {
		.pid = pid,
		.status = status,
		.cpu_us = microseconds(usage->ru_utime) + microseconds(usage->ru_stime),
	};

	if (process)
		processes_forget(watchdog, process);
	if (task && !task->main_reaped && task->order.pid == pid) {
		task->main_reaped = true;
		if (note_limits_at_exit(watchdog, task, status, err) < 0)
			return -1;
	}
	if (task) {
		task->reaped_cpu_us += death.cpu_us;
		processes_sum_cpu(watchdog, task);
		death.likely_peak_bytes = likely_peak_bytes(task, usage);
		death.task = task->usage;
	}
	return channel_send(watchdog->jail_fd, EVENT_DEATH, &death, sizeof(death), err);
}

/* A tracer hears of an exit before the parent does, while the CPU time can still be read. */
static int reap_one(struct watchdog *watchdog, const siginfo_t *info, struct error *err)
{
	const struct tracer *tracer = &watchdog->tracer;
	bool is_child = true;
	struct rusage usage;
	pid_t pid = info->si_pid;
	int status;

	if (info->si_code != CLD_TRAPPED && (tracer->threads.size || tracer->follows_exits)) {
		status = processes_read_one(watchdog, pid, err);
		if (status < 0)
			return -1;
		is_child = status != PROC_GONE && processes_find(watchdog, pid)->parent == 1;
	}
	if (wait4(pid, &status, WNOHANG | __WALL, &usage) <= 0)
		return 0;
	if (WIFSTOPPED(status)) {
		trace_hear_stop(watchdog, pid, status);
		return 0;
	}
	trace_hear_exit(watchdog, pid);
	return is_child ? report_death(watchdog, pid, status, &usage, err) : 0;
}

int reap_all(struct watchdog *watchdog, struct error *err)
{
	struct signalfd_siginfo signal;

	if (read(watchdog->children_fd, &signal, sizeof(signal)) < 0)
		return error_errno(err, "wait for a process");
	for (int count = 0; count < MAX_REAPED_AT_ONCE; count++) {
		siginfo_t info = { 0 };
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 ||
		    !info.si_pid)
			return 0;
		if (reap_one(watchdog, &info, err) < 0)
			return -1;
	}
	return raise(SIGCHLD);
}

int reap_kill(struct watchdog *watchdog, const struct kill_order *order, struct error *err)
{
	const struct watched_task *task = watchdog_task(watchdog, order->task);

	if (order->everything) {
		kill(-1, SIGKILL); /* one step, which no fork can outrun */
		return 0;
	}
	if ((order->pause && trace_pause(watchdog, PAUSE_FOR_KILL, err) < 0) ||
	    processes_poll(watchdog, false, err) < 0)
		return -1;
	FOR_EACH_PROCESS (process, watchdog)
		if (process->task ? process->task == task : order->strangers && !process->is_jails)
			kill(process->pid, SIGKILL);
	trace_resume(watchdog, PAUSE_FOR_KILL);
	return 0;
}

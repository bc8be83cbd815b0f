/* trace.c - pausing the sandbox's processes, and seeing each one exit, by ptrace(2). */
#include "jail/watchdog/trace.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/watchdog/pid_table.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/processes.h"
#include "jail/watchdog/restart.h"

/* What a traced thread creates is born traced, and stopped. The filter refuses CLONE_UNTRACED. */
#define OPTIONS                                                                                    \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD)

enum { MAX_CHASE_US = 5000000 };

struct tracee *trace_find(const struct watchdog *watchdog, pid_t tid)
{
	return pid_table_find(&watchdog->tracer.threads, sizeof(struct tracee), tid);
}

static struct tracee *add_tracee(struct tracer *tracer, pid_t tid)
{
	return pid_table_add(&tracer->threads, sizeof(struct tracee), tid);
}

static void interrupt(struct tracee *tracee)
{
	if (!tracee->stopped && !tracee->interrupted)
		ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
	tracee->interrupted = true;
}

/* Returns whether the thread is newly traced. Sets errno if not. */
static bool seize(struct watchdog *watchdog, pid_t tid)
{
	errno = EEXIST;
	if (trace_find(watchdog, tid) || ptrace(PTRACE_SEIZE, tid, 0, (long)OPTIONS) < 0)
		return false;
	struct tracee *tracee = add_tracee(&watchdog->tracer, tid);
	if (watchdog->tracer.pause_reasons)
		interrupt(tracee);
	return true;
}

/* The kernel refuses a thread that has exited, one that init traces from its birth, and one that
 * a debugger inside the sandbox traces. Only a signal can stop the last. */
static int stop_by_signal(struct watchdog *watchdog, pid_t pid, pid_t tid, struct error *err)
{
	struct proc_stat stat;

	if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0) {
		add_tracee(&watchdog->tracer, tid)->interrupted = true;
		return 0;
	}
	int status = proc_read_stat(watchdog->proc_fd, pid, tid, &stat, err);
	if (status == 0 && !strchr("ZXTt", stat.state) && kill(pid, SIGSTOP) == 0)
		pid_table_add(&watchdog->tracer.signalled, sizeof(pid_t), pid);
	return status < 0 ? -1 : 0;
}

/* Returns how many of its threads were not traced before. */
static int seize_process(struct watchdog *watchdog, struct process *process, struct error *err)
{
	AUTO_BUFFER struct buffer threads = { 0 };
	pid_t pid = process->pid;
	int seized = seize(watchdog, pid);

	if (proc_list_numbers(watchdog->proc_fd, proc_path(pid, pid, "task").text, &threads, err) <
	    0)
		return -1;
	BUFFER_FOR_EACH (pid_t, tid, &threads) {
		if (seize(watchdog, *tid))
			seized++;
		else if (errno == EPERM && watchdog->tracer.pause_reasons &&
		         stop_by_signal(watchdog, pid, *tid, err) < 0)
			return -1;
	}
	process->fully_traced = !seized || (seized == 1 && threads.size == sizeof(pid_t));
	return seized;
}

/* Those that have been running go first. Returns how many threads were not traced before. */
static int seize_all(struct watchdog *watchdog, struct error *err)
{
	int total = 0;

	for (int active = 1; active >= 0; active--)
		FOR_EACH_PROCESS (process, watchdog) {
			if (process->active != active || process->fully_traced ||
			    process->is_jails || process->zombie)
				continue;
			int seized = seize_process(watchdog, process, err);
			if (seized < 0)
				return -1;
			total += seized;
		}
	return total;
}

/* A process that forks and exits without rest is gone before it can be listed, so the newest pid
 * is tried outright. Done when a whole pass has found nothing new and no pid was given out. */
static int chase(struct watchdog *watchdog, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + MAX_CHASE_US;

	do {
		int seized = seize_all(watchdog, err);
		pid_t newest = seized < 0 ? -1 : processes_last_pid(watchdog, err);
		if (newest < 0)
			return -1;
		if (newest != watchdog->processes.last_pid)
			seize(watchdog, newest);
		else if (!seized)
			return 0;
		if (processes_poll(watchdog, false, err) < 0)
			return -1;
	} while (clock_now_us() < deadline_us);
	return error_set(err, ERROR_SYSTEM, "its processes could not be paused");
}

int trace_cover(struct watchdog *watchdog, struct error *err)
{
	const struct tracer *tracer = &watchdog->tracer;

	return tracer->pause_reasons || tracer->follows_exits ? chase(watchdog, err) : 0;
}

int trace_pause(struct watchdog *watchdog, enum pause_reason reason, struct error *err)
{
	struct tracer *tracer = &watchdog->tracer;
	bool was_paused = tracer->pause_reasons;

	tracer->pause_reasons |= reason;
	if (!was_paused)
		BUFFER_FOR_EACH (struct tracee, tracee, &tracer->threads)
			interrupt(tracee);
	return chase(watchdog, err);
}

void trace_follow_exits(struct watchdog *watchdog)
{
	watchdog->tracer.follows_exits = true;
}

void trace_follow_signals(struct watchdog *watchdog, pid_t tid)
{
	struct error ignored;

	trace_follow_exits(watchdog);
	if (!trace_find(watchdog, tid))
		seize_process(watchdog, &(struct process){ .pid = tid }, &ignored);
}

int trace_follow_calls(struct watchdog *watchdog, pid_t tid)
{
	watchdog->tracer.follows_exits = watchdog->tracer.follows_calls = true;
	if (seize(watchdog, tid))
		interrupt(trace_find(watchdog, tid));
	return trace_find(watchdog, tid) ? 0 : -1;
}

static void record_call(struct watchdog *watchdog, pid_t tid)
{
	const struct filter *filter = watchdog->filter;
	bool *used = watchdog->tracer.used_calls;
	struct __ptrace_syscall_info info;
	struct error ignored;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) <= 0 ||
	    info.op != PTRACE_SYSCALL_INFO_ENTRY || info.arch != filter->arch ||
	    info.entry.args[4] == FILTER_OWN_CALL)
		return;
	for (uint32_t i = 0; i < filter->call_count; i++)
		if ((uint64_t)filter->calls[i].number == info.entry.nr && !used[i])
			used[i] = channel_send(watchdog->jail_fd, EVENT_NEW_CALL, &filter->calls[i],
			                       sizeof(filter->calls[i]), &ignored) == 0;
}

/* Lets a stopped thread go on as if it had never been traced. Returns whether it still is. */
static bool release(const struct tracer *tracer, struct tracee *tracee)
{
	int event = tracee->status >> 16;
	int go_on =
		tracer->follows_calls || tracee->deferred_signals ? PTRACE_SYSCALL : PTRACE_CONT;
	long signal = event || WSTOPSIG(tracee->status) == CALL_STOP ? 0 : WSTOPSIG(tracee->status);
	bool stopped_by_program = event == PTRACE_EVENT_STOP && WSTOPSIG(tracee->status) != SIGTRAP;

	tracee->stopped = tracee->interrupted = false;
	if (!tracer->follows_exits)
		ptrace(PTRACE_DETACH, tracee->tid, 0, signal);
	else
		ptrace(stopped_by_program ? PTRACE_LISTEN : go_on, tracee->tid, 0, signal);
	return tracer->follows_exits;
}

void trace_resume(struct watchdog *watchdog, enum pause_reason reason)
{
	struct tracer *tracer = &watchdog->tracer;
	const pid_t *signalled = (const pid_t *)tracer->signalled.data;
	struct tracee *kept = (struct tracee *)tracer->threads.data;
	size_t count = 0;

	if (!(tracer->pause_reasons & reason) || (tracer->pause_reasons &= ~reason))
		return;
	/* Children first, and before their parents are released, or a shell finds its job stopped.
	 */
	for (size_t i = tracer->signalled.size / sizeof(pid_t); i-- > 0;)
		kill(signalled[i], SIGCONT);
	BUFFER_FOR_EACH (struct tracee, tracee, &tracer->threads)
		if (!tracee->stopped || release(tracer, tracee))
			kept[count++] = *tracee;
	tracer->threads.size = count * sizeof(*kept);
	if (!tracer->follows_exits || tracer->signalled.size)
		FOR_EACH_PROCESS (process, watchdog)
			process->fully_traced = false;
	tracer->signalled.size = 0;
}

void trace_hear_stop(struct watchdog *watchdog, pid_t tid, int status)
{
	struct tracer *tracer = &watchdog->tracer;
	struct tracee *tracee = add_tracee(tracer, tid);

	if (tracer->follows_calls && WSTOPSIG(status) == CALL_STOP)
		record_call(watchdog, tid);
	if (tracer->follows_exits)
		restart_hear_stop(tid, status, &tracee->deferred_signals);
	tracee->stopped = true;
	tracee->status = status;
	if (!tracer->pause_reasons && !release(tracer, tracee))
		trace_hear_exit(watchdog, tid);
}

void trace_hear_exit(struct watchdog *watchdog, pid_t tid)
{
	struct tracee *tracee = trace_find(watchdog, tid);

	if (tracee)
		pid_table_remove(&watchdog->tracer.threads, sizeof(*tracee), tracee);
}

/* One that sleeps in the kernel, as the parent of a vfork does, stops before it runs again. */
static int is_running(const struct watchdog *watchdog, pid_t tid, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int status = proc_read(watchdog->proc_fd, proc_path(tid, tid, "status").text, &text, err);

	return status < 0 ? -1 : status == 0 && strstr(text.data, "\nState:\tR");
}

int trace_is_still(struct watchdog *watchdog, struct error *err)
{
	const struct tracer *tracer = &watchdog->tracer;
	int running = 0;

	BUFFER_FOR_EACH (struct tracee, tracee, &tracer->threads)
		if (!running && !tracee->stopped)
			running = is_running(watchdog, tracee->tid, err);
	BUFFER_FOR_EACH (pid_t, pid, &tracer->signalled)
		if (!running)
			running = is_running(watchdog, *pid, err);
	if (running)
		return running < 0 ? -1 : 0;
	/* A fork that was under way when its thread was seized has made a child that is not traced.
	 */
	size_t size = tracer->threads.size;
	FOR_EACH_PROCESS (process, watchdog)
		process->fully_traced = false;
	if (processes_poll(watchdog, true, err) < 0 || chase(watchdog, err) < 0)
		return -1;
	return tracer->threads.size == size;
}

/* processes.c - the table of the sandbox's processes, and the counters that are cheap to poll. */
#include "jail/watchdog/processes.h"

#include <linux/kcmp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "jail/watchdog/pid_table.h"
#include "jail/watchdog/proc_file.h"

/* A thread's kernel stack and task_struct, rounded. */
enum { THREAD_BYTES = 24 << 10 };

struct process *processes_find(const struct watchdog *watchdog, pid_t pid)
{
	return pid_table_find(&watchdog->processes.table, sizeof(struct process), pid);
}

void processes_forget(struct watchdog *watchdog, struct process *process)
{
	if (process->task)
		process->task->vanished_cpu_us += process->cpu_us;
	pid_table_remove(&watchdog->processes.table, sizeof(*process), process);
}

/* All of its threads together, in nanoseconds where stat has ticks. Only a process has a clock. */
static bool read_cpu_clock(pid_t pid, uint64_t *cpu_us)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return false;
	*cpu_us = (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
	return true;
}

static struct watched_task *find_owner(const struct watchdog *watchdog,
                                       const struct process *process)
{
	struct stat marker = { 0 };

	for (struct watched_task *task = watchdog->tasks; task; task = task->next)
		if (!task->main_reaped && task->order.pid == process->pid)
			return task;
	fstatat(watchdog->proc_fd, proc_path(process->pid, process->thread, "ns/cgroup").text,
	        &marker, 0);
	for (struct watched_task *task = watchdog->tasks; task && marker.st_ino; task = task->next)
		if (task->marker == marker.st_ino)
			return task;
	const struct process *parent = processes_find(watchdog, process->parent);
	return parent ? parent->task : NULL;
}

/* For a process whose leader has exited. Leaves `thread` alone if no other lives either. */
static int find_live_thread(const struct watchdog *watchdog, struct process *process,
                            struct error *err)
{
	AUTO_BUFFER struct buffer threads = { 0 };
	struct proc_path path = proc_path(process->pid, process->pid, "task");
	int status = proc_list_numbers(watchdog->proc_fd, path.text, &threads, err);

	BUFFER_FOR_EACH (pid_t, thread, &threads)
		if (*thread != process->pid) {
			process->thread = *thread;
			process->zombie = false;
			break;
		}
	return status;
}

static uint64_t tick_us(void)
{
	return 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

static int read_counters(const struct watchdog *watchdog, struct process *process,
                         struct error *err)
{
	pid_t pid = process->pid;
	struct proc_stat stat;

	if (!read_cpu_clock(pid, &process->cpu_us))
		return PROC_GONE;
	int status = proc_read_stat(watchdog->proc_fd, pid, pid, &stat, err);
	if (status != 0)
		return status;
	process->thread = pid;
	process->parent = stat.parent;
	process->start_ticks = stat.start;
	process->zombie = stat.state == 'Z' || stat.state == 'X';
	process->forked = stat.forked;
	process->threads = stat.threads;
	process->faults = stat.faults;
	process->resident_pages = stat.resident_pages;
	process->user_us = stat.user * tick_us();
	process->system_us = stat.system * tick_us();
	process->children_system_us = stat.children_system * tick_us();
	process->children_cpu_us = stat.children_user * tick_us() + process->children_system_us;
	return process->zombie && stat.threads > 1 ? find_live_thread(watchdog, process, err) : 0;
}

static int read_memory(const struct watchdog *watchdog, struct process *process, struct error *err)
{
	struct proc_status status = { 0 };
	struct watched_task *task = process->task;

	process->borrows = process->forked && process->parent > INIT_THREADS && !process->zombie &&
	                   syscall(SYS_kcmp, process->thread, process->parent, KCMP_VM, 0, 0) == 0;
	if (!process->borrows && !process->is_jails && !process->zombie) {
		int outcome = proc_read_status(watchdog->proc_fd, process->pid, process->thread,
		                               &status, err);
		if (outcome < 0)
			return -1;
	}
	process->anon_bytes = status.anon_bytes;
	process->table_bytes = status.page_table_bytes + status.descriptor_slots * sizeof(void *) +
	                       process->threads * THREAD_BYTES;
	if (task) {
		task->mapped_file_bytes = MAX(task->mapped_file_bytes, status.file_bytes);
		task->has_huge_pages |=
			!process->forked &&
			status.anon_bytes > process->faults * (uint64_t)getpagesize() + MIB(1);
	}
	return 0;
}

/* Reading status is half of what a poll costs, and a program that only computes needs none. */
static bool may_have_other_memory(const struct process *before, const struct process *after)
{
	return before->forked || after->zombie || after->thread != after->pid ||
	       after->faults != before->faults || after->threads != before->threads ||
	       after->resident_pages != before->resident_pages || !after->anon_bytes;
}

/* User and system time come in ticks. So all that it has used may have been spent in the kernel,
 * unless the last poll is more than a tick ago and some user time shows. */
static uint64_t kernel_part_us(const struct watchdog *watchdog, const struct process *before,
                               const struct process *after)
{
	return after->user_us > before->user_us &&
	                       clock_now_us() > watchdog->processes.polled_us + tick_us()
	               ? less(after->system_us, before->system_us)
	               : less(after->cpu_us, before->cpu_us);
}

static void add_activity(struct watchdog *watchdog, const struct process *before,
                         const struct process *after)
{
	struct activity *sum = &watchdog->processes.activity;
	uint64_t used_us = less(after->cpu_us, before->cpu_us);
	uint64_t had_bytes = before->anon_bytes;
	const struct process *parent = processes_find(watchdog, after->parent);

	if (!before->start_ticks && after->forked && parent)
		had_bytes = parent->anon_bytes;
	sum->cpu_us += used_us + less(after->children_cpu_us, before->children_cpu_us);
	sum->system_us += kernel_part_us(watchdog, before, after) +
	                  less(after->children_system_us, before->children_system_us);
	sum->faults += less(after->faults, before->faults);
	sum->anon_growth_bytes += less(after->anon_bytes, had_bytes);
}

int processes_read_one(struct watchdog *watchdog, pid_t pid, struct error *err)
{
	struct process *known = processes_find(watchdog, pid);
	struct process before = known ? *known : (struct process){ .pid = pid }, after = before;
	int status = read_counters(watchdog, &after, err);

	if (status < 0)
		return -1;
	if (known && (status == PROC_GONE || after.start_ticks != before.start_ticks)) {
		processes_forget(watchdog, known);
		return status == PROC_GONE ? PROC_GONE : processes_read_one(watchdog, pid, err);
	}
	if (status == PROC_GONE)
		return PROC_GONE;
	if (!after.task)
		after.task = find_owner(watchdog, &after);
	/* The jail's helper has its parent outside. A task's first process is the jail's until
	 * exec. */
	after.is_jails = after.forked && !after.zombie &&
	                 (!after.parent || (after.task && after.task->order.pid == pid));
	after.active = after.cpu_us != before.cpu_us || !known;
	if ((!known || may_have_other_memory(&before, &after)) &&
	    read_memory(watchdog, &after, err) < 0)
		return -1;
	add_activity(watchdog, &before, &after);
	*(struct process *)pid_table_add(&watchdog->processes.table, sizeof(after), pid) = after;
	return 0;
}

pid_t processes_last_pid(struct watchdog *watchdog, struct error *err)
{
	int *fd = &watchdog->processes.loadavg_fd;
	char text[128] = "";

	if (*fd < 0)
		*fd = openat(watchdog->proc_fd, "loadavg", O_RDONLY | O_CLOEXEC);
	if (*fd < 0 || pread(*fd, text, sizeof(text) - 1, 0) < 0)
		return error_errno(err, "read /proc/loadavg");
	const char *last = strrchr(text, ' ');
	pid_t pid = last ? (pid_t)strtol(last, NULL, 10) : 0;
	return pid > 0 ? pid : error_set(err, ERROR_SYSTEM, "/proc/loadavg has no last pid");
}

static int update_known(struct watchdog *watchdog, bool thorough, struct error *err)
{
	const struct buffer *table = &watchdog->processes.table;

	/* Parents come first, so a child that is reaped meanwhile is missed, not counted twice. */
	for (size_t at = 0; at < table->size;) {
		const struct process *process = (const struct process *)(table->data + at);
		uint64_t cpu_us;
		int status = 0;

		if (thorough || process->active || !process->task ||
		    !read_cpu_clock(process->pid, &cpu_us) || cpu_us != process->cpu_us)
			status = processes_read_one(watchdog, process->pid, err);
		if (status < 0)
			return -1;
		at += status == PROC_GONE ? 0 : sizeof(*process);
	}
	return 0;
}

static int add_new(struct watchdog *watchdog, struct error *err)
{
	AUTO_BUFFER struct buffer pids = { 0 };

	if (proc_list_numbers(watchdog->proc_fd, ".", &pids, err) < 0)
		return -1;
	BUFFER_FOR_EACH (pid_t, pid, &pids)
		if (*pid != 1 && !processes_find(watchdog, *pid) &&
		    processes_read_one(watchdog, *pid, err) < 0)
			return -1;
	return 0;
}

/* A child that the kernel reaps by itself leaves no count of what it did. If pids have come and
 * gone, one core is taken to have worked for them all along. */
static void allow_for_unseen(struct watchdog *watchdog, uint64_t lost_pids,
                             uint64_t system_before_us, uint64_t elapsed_us)
{
	enum { FAULTS_PER_US = 1 };
	struct activity *sum = &watchdog->processes.activity;

	for (struct watched_task *task = watchdog->tasks; task; task = task->next) {
		if (!task->lost_pids)
			task->last_pid_at_first_loss = watchdog->processes.last_pid;
		task->lost_pids += lost_pids;
	}
	if (watchdog->tracer.follows_exits)
		return;
	sum->system_us = MAX(sum->system_us, system_before_us + elapsed_us / 2);
	sum->faults += elapsed_us * FAULTS_PER_US;
}

int processes_poll(struct watchdog *watchdog, bool thorough, struct error *err)
{
	struct processes *all = &watchdog->processes;
	uint64_t now_us = clock_now_us(), system_before_us = all->activity.system_us, threads = 0;
	pid_t last_pid = processes_last_pid(watchdog, err);

	if (last_pid < 0 || update_known(watchdog, thorough, err) < 0)
		return -1;
	if (last_pid != all->last_pid)
		all->listings_owed = 2;
	if ((thorough || all->listings_owed) && add_new(watchdog, err) < 0)
		return -1;
	all->listings_owed -= all->listings_owed > 0;

	FOR_EACH_PROCESS (process, watchdog)
		threads += process->threads;
	/* The pids up to a task's own are the jail's doing. */
	pid_t first = MAX(all->last_pid, watchdog->tasks ? watchdog->tasks->order.pid : 0);
	uint64_t given_out =
		(uint64_t)(last_pid < all->last_pid ? last_pid : MAX(last_pid - first, 0));
	uint64_t lost_pids = less(given_out + (given_out ? MAX(all->threads, 1) : 0), threads);
	all->last_pid = last_pid;
	if (lost_pids)
		allow_for_unseen(watchdog, lost_pids, system_before_us, now_us - all->polled_us);
	all->threads = threads;
	all->polled_us = now_us;
	return 0;
}

void processes_sum_cpu(const struct watchdog *watchdog, struct watched_task *task)
{
	uint64_t living_us = 0, waited_us = task->reaped_cpu_us;

	FOR_EACH_PROCESS (process, watchdog)
		if (process->task == task) {
			living_us += process->cpu_us;
			waited_us += process->children_cpu_us;
		}
	/* The kernel adds to nobody's the time of a child whose parent ignores SIGCHLD. */
	task->usage.cpu_us =
		MAX(task->usage.cpu_us, living_us + MAX(waited_us, task->vanished_cpu_us));
}

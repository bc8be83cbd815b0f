/* proc_scan.c - the sandbox's processes, as its own /proc lists them. */
#include "jail/watchdog/proc_scan.h"

#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "jail/pidns_call.h"

enum { PF_FORKNOEXEC = 0x40, SAME_MOMENT_US = 1000 };

struct path {
	char text[64];
};

/* A leader that has exited before its threads has no memory and no namespaces to show. */
static struct path path_of(const struct member *member, const char *file)
{
	struct path path;

	if (member->thread == member->pid)
		snprintf(path.text, sizeof(path.text), "%d/%s", member->pid, file);
	else
		snprintf(path.text, sizeof(path.text), "%d/task/%d/%s", member->pid, member->thread,
		         file);
	return path;
}

int proc_scan_open(const struct jail *jail, const struct member *member, const char *file)
{
	return openat(jail->proc_fd, path_of(member, file).text, O_RDONLY | O_CLOEXEC);
}

void proc_scan_peek(const struct jail *jail, const struct member *member, const char *file,
                    char *text, size_t size)
{
	file_peek(jail->proc_fd, path_of(member, file).text, text, size);
}

/* The program chooses its own name, which ends at the last bracket. */
static const char *peek_stat(const struct jail *jail, const struct member *member, char text[1024])
{
	proc_scan_peek(jail, member, "stat", text, 1024);
	const char *name_end = strrchr(text, ')');
	return name_end ? name_end + 2 : "";
}

/* Returns the first thread in one of `states`, or 0. */
static pid_t find_thread(const struct jail *jail, const struct member *member, const char *states)
{
	struct member thread = { .pid = member->pid, .thread = member->pid };
	AUTO_CLOSEDIR DIR *dir = file_open_dir(jail->proc_fd, path_of(&thread, "task").text);
	char text[1024];

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		thread.thread = (pid_t)strtol(entry->d_name, NULL, 10);
		char state = *peek_stat(jail, &thread, text);
		if (state && strchr(states, state))
			return thread.thread;
	}
	return 0;
}

bool proc_scan_is_running(const struct jail *jail, const struct member *member)
{
	return member->threads > 1 ? find_thread(jail, member, "R") : member->state == 'R';
}

static bool read_member(const struct jail *jail, pid_t pid, struct member *out)
{
	enum { PARENT = 4, FLAGS = 9, USER = 14, SYSTEM, CHILD_USER, CHILD_SYSTEM };
	enum { THREADS = 20, BORN = 22 }; /* as proc(5) numbers them */
	uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK), fields[BORN + 1];
	char text[1024];

	*out = (struct member){ .pid = pid, .thread = pid, .pidfd = -1 };
	char *at = (char *)peek_stat(jail, out, text);
	if (!*at)
		return false;
	out->state = *at++;
	for (int i = PARENT; i <= BORN; i++)
		fields[i] = strtoull(at, &at, 10);
	out->parent = (pid_t)fields[PARENT];
	out->forked = out->may_borrow = (fields[FLAGS] & PF_FORKNOEXEC) && out->state != 'Z';
	out->cpu_us = (fields[USER] + fields[SYSTEM]) * tick_us;
	out->children_cpu_us = (fields[CHILD_USER] + fields[CHILD_SYSTEM]) * tick_us;
	out->threads = fields[THREADS];
	out->born = fields[BORN];
	if (out->state == 'Z' && out->threads > 1) {
		out->thread = find_thread(jail, out, "RSDTt") ?: pid;
		out->forked = out->may_borrow = fields[FLAGS] & PF_FORKNOEXEC;
	}
	return true;
}

static struct task *find_owner(const struct jail *jail, const struct member *member)
{
	struct stat marker = { 0 };

	if (jail->tasks && !jail->tasks->next)
		return jail->tasks;
	fstatat(jail->proc_fd, path_of(member, "ns/cgroup").text, &marker, 0);
	for (struct task *task = jail->tasks; task; task = task->next)
		if (!task->exited && task->pid == member->pid)
			return task;
	for (struct task *task = jail->tasks; task && marker.st_ino; task = task->next)
		if (task->marker == marker.st_ino)
			return task;
	const struct member *parent = proc_scan_find(jail, member->parent);
	return parent ? parent->task : NULL;
}

/* Moves over what was known of the same process. What is left in the old census has gone. */
static void recognise(const struct jail *jail, struct member *member)
{
	struct member *known = proc_scan_find(jail, member->pid);

	if (known && known->born == member->born) {
		member->task = known->task;
		member->may_borrow &= known->may_borrow;
		member->stopped_itself = known->stopped_itself;
		member->pidfd = take_fd(&known->pidfd);
		known->cpu_us = 0;
	}
	if (!member->task)
		member->task = find_owner(jail, member);
}

void proc_scan_take(struct jail *jail)
{
	struct proc_scan *census = &jail->census;
	struct buffer found = { 0 };
	struct member member;

	if (census->proc)
		rewinddir(census->proc);
	else
		census->proc = file_open_dir(jail->proc_fd, ".");
	if (!census->proc)
		abort(); /* a jail that cannot count must not go on */
	for (struct dirent *entry; (entry = readdir(census->proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid <= 1 || !read_member(jail, pid, &member))
			continue;
		recognise(jail, &member);
		buffer_add(&found, &member, sizeof(member));
	}
	for (size_t i = 0; i < census->count; i++) {
		struct member *old = &census->members[i];
		if (old->task)
			old->task->vanished_cpu_us += old->cpu_us;
		close_slot(&old->pidfd);
	}
	free(census->members);
	census->members = (struct member *)found.data;
	census->count = found.size / sizeof(member);
	census->taken_us = clock_now_us();
}

void proc_scan_refresh(struct jail *jail)
{
	if (clock_now_us() - jail->census.taken_us > SAME_MOMENT_US)
		proc_scan_take(jail);
}

static int by_pid(const void *pid, const void *member)
{
	return *(const pid_t *)pid - ((const struct member *)member)->pid;
}

struct member *proc_scan_find(const struct jail *jail, pid_t pid)
{
	const struct proc_scan *census = &jail->census;

	if (!census->count)
		return NULL;
	return bsearch(&pid, census->members, census->count, sizeof(struct member), by_pid);
}

/* Runs in the usher: these calls take pids as the caller's namespace numbers them. */
static int identify(void *context)
{
	const struct proc_scan *census = context;

	for (struct member *member = census->members; member < census->members + census->count;
	     member++) {
		if (member->pidfd < 0)
			member->pidfd = pidfd_open(member->pid, 0);
		if (member->may_borrow)
			member->may_borrow =
				!syscall(SYS_kcmp, member->pid, member->parent, KCMP_VM, 0, 0);
	}
	return 0;
}

void proc_scan_identify(struct jail *jail)
{
	struct proc_scan *census = &jail->census;
	bool needed = false;

	for (size_t i = 0; i < census->count; i++)
		needed |= census->members[i].pidfd < 0 || census->members[i].may_borrow;
	if (needed && pidns_call_run(identify, census) < 0)
		for (size_t i = 0; i < census->count; i++)
			census->members[i].may_borrow = false;
}

void proc_scan_signal(const struct jail *jail, const struct member *member, int signal)
{
	const struct member process = { .pid = member->pid, .thread = member->pid };
	AUTO_CLOSE int fd = member->pidfd < 0 ? proc_scan_open(jail, &process, "") : -1;

	pidfd_send_signal(member->pidfd < 0 ? fd : member->pidfd, signal, NULL, 0);
}

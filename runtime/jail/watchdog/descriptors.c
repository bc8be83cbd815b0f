/* descriptors.c - the part of a full scan that weighs what lies behind descriptors.
 *
 * A program can close /proc/PID/fd to init, but not fdinfo, nor pidfd_getfd(2). */
#include "jail/watchdog/descriptors.h"

#include <linux/kcmp.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/file.h"
#include "jail/arithmetic.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/sockets.h"

/* What the kernel spends on each, rounded up. */
enum {
	FILE_BYTES = 320,
	INODE_BYTES = 1536,
	EPOLL_ITEM_BYTES = 256,
	INOTIFY_WATCH_BYTES = 1024,
	LOCK_BYTES = 256,
	PTY_BYTES = 160 << 10,
	PROC_FILE_BYTES = 16 << 10,
	/* The filters of one thread have 32,768 instructions in all, and one has at most 4,096. */
	LARGE_FILTERS = 8,
	LARGE_FILTER_BYTES = 128 << 10,
	FILTER_BYTES = 8 << 10,
};

#define OPEN_THREAD O_EXCL /* PIDFD_THREAD, from Linux 6.9 */

struct survey {
	struct scanner *scanner;
	struct process_weight *weight; /* of the process whose turn it is */
	struct arena arena;
	void *seen; /* a tsearch(3) tree of struct identity */
	struct socket_tally sockets;
	uint64_t pipe_bytes;
	struct buffer received; /* of int: copies of descriptors in flight, yet to be weighed */
};

struct identity {
	uint64_t mount_id, inode;
};

static int by_identity(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct identity));
}

static void leave_to_arena(void *identity)
{
	(void)identity;
}

static bool is_first_sight(struct survey *survey, const struct fdinfo *info)
{
	const struct identity identity = { info->mount_id, info->inode };

	if (tfind(&identity, &survey->seen, by_identity))
		return false;
	struct identity *kept = arena_alloc(&survey->arena, sizeof(*kept));
	*kept = identity;
	if (!tsearch(kept, &survey->seen, by_identity))
		abort();
	return true;
}

static int add_fdinfo_line(const char *line, void *info)
{
	proc_add_fdinfo(line, info);
	return 0;
}

static int read_fdinfo(const struct survey *survey, pid_t pid, pid_t thread, int number,
                       struct fdinfo *out, struct error *err)
{
	char name[24];

	snprintf(name, sizeof(name), "fdinfo/%d", number);
	struct proc_path path = proc_path(pid, thread, name);
	*out = (struct fdinfo){ 0 };
	int status =
		proc_read_lines(survey->scanner->proc_fd, path.text, add_fdinfo_line, out, err);
	if (status == 0 && !out->complete)
		return error_set(err, ERROR_SYSTEM, "/proc/%s lacks the inode", path.text);
	return status;
}

static uint64_t waiting_bytes(int fd)
{
	int waiting = 0;

	return ioctl(fd, FIONREAD, &waiting) == 0 ? (uint64_t)waiting : 0;
}

/* Once a user's pipes pass a quota, the kernel makes each new one small. So a sandbox that nears
 * its share has its own idle pipes made small first. One byte in a pipe can pin a page. */
static uint64_t weigh_pipe(struct survey *survey, int fd)
{
	uint64_t waiting = waiting_bytes(fd), page_bytes = (uint64_t)getpagesize();

	if (!waiting && survey->pipe_bytes > survey->scanner->kernel.shares[HOARD_PIPE_BYTES] / 2)
		fcntl(fd, F_SETPIPE_SZ, 2 * page_bytes);
	uint64_t capacity = (uint64_t)MAX(fcntl(fd, F_GETPIPE_SZ), 0);
	survey->pipe_bytes += capacity;
	survey->weight->hoarded[HOARD_PIPE_BYTES] += capacity;
	return capacity / 64 + MIN(capacity, waiting * page_bytes);
}

static bool counts_against_disk(const struct scan *scan, const struct fdinfo *info,
                                const struct statfs *home)
{
	BUFFER_FOR_EACH (uint64_t, mount_id, &scan->host_mounts)
		if (*mount_id == info->mount_id)
			return true;
	return home->f_type == OVERLAYFS_SUPER_MAGIC;
}

static void weigh_file(struct survey *survey, int fd, const struct fdinfo *info,
                       const struct statx *file)
{
	struct scan *scan = &survey->scanner->scan;
	struct statfs home;

	/* Only these two kinds are asked for their file system, which might be a slow one. */
	if ((file->stx_nlink && file->stx_size) || fstatfs(fd, &home) < 0)
		return;
	if (home.f_type == PROC_SUPER_MAGIC)
		survey->weight->kernel_bytes += PROC_FILE_BYTES;
	else if (!file->stx_nlink && counts_against_disk(scan, info, &home))
		scan->unlinked_bytes += file->stx_blocks * 512;
}

/* Weighs the object behind `fd`, which is a copy of the program's descriptor. */
static int weigh_object(struct survey *survey, int fd, const struct fdinfo *info, struct error *err)
{
	struct scanner *scanner = survey->scanner;
	uint64_t *bytes = &survey->weight->kernel_bytes;
	struct statx file;

	/* Such as inotify's queue of events. */
	if (info->mount_id == scanner->kernel.anon_mount) {
		*bytes += 3 * waiting_bytes(fd);
		return 0;
	}
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &file) < 0)
		return 0; /* not a pipe, a socket or a file on tmpfs, for which it cannot fail */
	if (S_ISFIFO(file.stx_mode))
		*bytes += weigh_pipe(survey, fd);
	else if (S_ISCHR(file.stx_mode) && file.stx_rdev_major == 5 && file.stx_rdev_minor == 2)
		*bytes += PTY_BYTES;
	else if (S_ISREG(file.stx_mode))
		weigh_file(survey, fd, info, &file);
	if (!S_ISSOCK(file.stx_mode))
		return 0;

	*bytes += sockets_weigh(fd, &survey->sockets);
	survey->weight->hoarded[HOARD_IN_FLIGHT] += info->in_flight;
	if (!info->in_flight || !scanner->scan.paused)
		return 0;
	int found = sockets_peek_descriptors(fd, info->in_flight, &survey->received, err);
	if (found < 0)
		return -1;
	/* The rest wait in connections that were not accepted yet. */
	*bytes += less(info->in_flight, (uint64_t)found) * scanner->kernel.max_pipe_bytes;
	scanner->scan.missed_descriptors |= (uint64_t)found < info->in_flight;
	return 0;
}

/* Charges what fdinfo shows. Returns whether the object behind it is still to be weighed. */
static bool weigh_entry(struct survey *survey, const struct fdinfo *info, bool inherited)
{
	struct scanner *scanner = survey->scanner;
	struct process_weight *weight = survey->weight;
	/* All of these have one inode between them. */
	bool anonymous = info->mount_id == scanner->kernel.anon_mount;

	weight->kernel_bytes += info->locks * LOCK_BYTES + (inherited ? 0 : FILE_BYTES);
	if (anonymous ? inherited : !is_first_sight(survey, info))
		return false;
	weight->hoarded[HOARD_EPOLL_ITEMS] += info->epoll_items;
	weight->kernel_bytes += INODE_BYTES + info->epoll_items * EPOLL_ITEM_BYTES +
	                        info->inotify_watches * INOTIFY_WATCH_BYTES;
	if (info->mount_id == scanner->kernel.shmem_mount)
		buffer_add(&scanner->scan.memfd_inodes, &info->inode, sizeof(info->inode));
	return info->mount_id != scanner->kernel.shmem_mount;
}

/* Each may be a socket that has more in flight. */
static int weigh_received(struct survey *survey, struct error *err)
{
	int status = 0;

	while (survey->received.size) {
		survey->received.size -= sizeof(int);
		AUTO_CLOSE int fd = *(int *)(survey->received.data + survey->received.size);
		struct fdinfo info;
		if (status == 0)
			status = read_fdinfo(survey, 1, 1, fd, &info, err);
		if (status == 0 && weigh_entry(survey, &info, false))
			status = weigh_object(survey, fd, &info, err);
	}
	return status < 0 ? -1 : 0;
}

static int weigh_descriptor(struct survey *survey, const struct scanned_process *process,
                            pid_t thread, int pidfd, int number, struct error *err)
{
	const struct kernel_facts *kernel = &survey->scanner->kernel;
	struct fdinfo info;
	int status = read_fdinfo(survey, process->pid, thread, number, &info, err);

	if (status != 0)
		return status;
	bool inherited = process->parent > 1 &&
	                 syscall(SYS_kcmp, thread, process->parent, KCMP_FILE, number, number) == 0;
	if (!weigh_entry(survey, &info, inherited))
		return 0;
	/* Before Linux 6.9 only a leader's descriptors can be copied. Pipes then count at their
	 * worst, and sockets among those that no descriptor has. */
	if (pidfd < 0) {
		survey->weight->kernel_bytes +=
			((info.mount_id == kernel->pipe_mount) + info.in_flight) *
			kernel->max_pipe_bytes;
		survey->weight->hoarded[HOARD_IN_FLIGHT] += info.in_flight;
		survey->scanner->scan.missed_descriptors |= info.in_flight > 0;
		return 0;
	}
	AUTO_CLOSE int fd = pidfd_getfd(pidfd, number, 0);
	if (fd < 0 && errno == EPERM && !survey->scanner->scan.weighs_memory)
		return 0; /* Yama forbids it, and the cgroup counts the memory */
	if (fd < 0)
		return errno == EBADF
		               ? 0
		               : proc_failure(proc_path(process->pid, thread, "fd").text, err);
	status = weigh_object(survey, fd, &info, err);
	return weigh_received(survey, err) < 0 ? -1 : status;
}

static int weigh_table(struct survey *survey, const struct scanned_process *process, pid_t thread,
                       struct error *err)
{
	AUTO_CLOSE int pidfd = pidfd_open(thread, thread == process->pid ? 0 : OPEN_THREAD);
	struct proc_path path = proc_path(process->pid, thread, "fdinfo");
	AUTO_BUFFER struct buffer numbers = { 0 };

	if (pidfd < 0 && errno != EINVAL)
		return proc_failure(path.text, err);
	if (proc_list_numbers(survey->scanner->proc_fd, path.text, &numbers, err) < 0)
		return -1;
	BUFFER_FOR_EACH (int, number, &numbers)
		if (weigh_descriptor(survey, process, thread, pidfd, *number, err) < 0)
			return -1;
	return 0;
}

static int weigh_filters(const struct survey *survey, pid_t pid, pid_t thread, struct error *err)
{
	const struct scanner *scanner = survey->scanner;
	struct proc_status status = { 0 };

	if (proc_read_status(scanner->proc_fd, pid, thread, &status, err) < 0)
		return -1;
	uint64_t added = less(status.seccomp_filters, scanner->kernel.own_filters);
	survey->weight->kernel_bytes += MIN(added, LARGE_FILTERS) * LARGE_FILTER_BYTES +
	                                less(added, LARGE_FILTERS) * FILTER_BYTES;
	return 0;
}

/* A thread can have a table of descriptors, and seccomp filters, of its own. */
static int weigh_process(struct survey *survey, struct scanned_process *process, struct error *err)
{
	struct proc_path path = proc_path(process->pid, process->pid, "task");
	AUTO_BUFFER struct buffer threads = { 0 };

	survey->weight = &process->weight;
	if (weigh_table(survey, process, process->thread, err) < 0 ||
	    proc_list_numbers(survey->scanner->proc_fd, path.text, &threads, err) < 0)
		return -1;
	BUFFER_FOR_EACH (pid_t, thread, &threads) {
		if (*thread == process->pid && *thread != process->thread)
			continue; /* it has exited */
		if (*thread != process->thread &&
		    syscall(SYS_kcmp, *thread, process->thread, KCMP_FILES, 0, 0) != 0 &&
		    weigh_table(survey, process, *thread, err) < 0)
			return -1;
		if (survey->scanner->scan.weighs_memory &&
		    weigh_filters(survey, process->pid, *thread, err) < 0)
			return -1;
	}
	return 0;
}

int descriptors_scan(struct scanner *scanner, struct error *err)
{
	struct survey survey = { .scanner = scanner };
	int status = 0;

	BUFFER_FOR_EACH (struct scanned_process, process, &scanner->scan.processes)
		if (status == 0)
			status = weigh_process(&survey, process, err);
	if (status == 0 && scanner->scan.weighs_memory)
		status = sockets_weigh_ownerless(scanner, &survey.sockets, err);
	tdestroy(survey.seen, leave_to_arena);
	buffer_free(&survey.received);
	arena_free(&survey.arena);
	return status;
}

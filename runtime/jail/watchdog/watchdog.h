/* watchdog.h - the state of the watchdog, which the files of this folder share.
 *
 * The watchdog is the sandbox's init. There it can name every process by its pid, no program can
 * signal it, and a reading that a program makes slow does not hold up the jail's deadlines. It has
 * the program's uid and one capability, CAP_SYS_PTRACE in the program's user namespace.
 *
 * Its first thread reaps, traces and polls cheap counters. Its second makes the full scans of
 * scan.h, and its third serves renames.h. "The watchdog" in tuckbox(7) has the design. */
#pragma once

#include <sys/param.h>

#include "base/buffer.h"
#include "contract/filter.h"
#include "contract/setup.h"
#include "jail/arithmetic.h"
#include "jail/watchdog/messages.h"
#include "jail/watchdog/scan.h"

struct watched_task {
	struct watched_task *next; /* an older one */
	struct task_order order;
	int listener_fd; /* -1 before it has come, and once its last process has gone */
	/* Its cgroup namespace, by which its processes are known. It is kept open, or the kernel
	 * would give its inode number to the next task's. */
	int marker_fd;
	ino_t marker;
	bool main_reaped;
	uint64_t lost_pids; /* at least so many processes and threads have ended in its time */
	pid_t last_pid_at_first_loss;
	bool has_huge_pages;
	uint64_t reaped_cpu_us;     /* of the processes that init has reaped, with their children */
	uint64_t vanished_cpu_us;   /* of the processes that are gone, as last seen */
	uint64_t mapped_file_bytes; /* the most that one process was seen to have mapped */
	struct task_usage usage;
};

struct process {
	pid_t pid, parent;
	pid_t thread; /* one that still has the address space; usually `pid` */
	uint64_t start_ticks;
	struct watched_task *task; /* NULL if that cannot be told */
	bool zombie;
	bool forked;   /* and has not called exec, so it may share pages with its relatives */
	bool borrows;  /* the child of a vfork, which lives in its parent's memory */
	bool is_jails; /* still the jail's code, on its way to be a program */
	bool active;   /* it ran between the last two polls */
	bool fully_traced;
	uint64_t threads, cpu_us, user_us, system_us, children_cpu_us, children_system_us, faults;
	uint64_t
		resident_pages; /* a rough count, which shows only whether its memory has changed */
	uint64_t anon_bytes;    /* with the pages that it shares counted whole */
	uint64_t table_bytes;   /* page tables, kernel stacks and its table of descriptors */
	struct process_weight weight; /* from the last scan */
};

/* Sums over the sandbox's life, which never fall. Memory cannot grow unless one of them does. */
struct activity {
	uint64_t cpu_us, system_us, faults;
	uint64_t anon_growth_bytes;
};

struct processes {
	struct buffer table; /* of struct process, by pid */
	int loadavg_fd;
	pid_t last_pid;         /* the last that the kernel gave out */
	unsigned listings_owed; /* a new pid can be given out before /proc lists it */
	uint64_t polled_us, threads;
	struct activity activity;
};

enum pause_reason {
	PAUSE_FOR_JAIL = 1 << 0,
	PAUSE_FOR_POLL = 1 << 1,
	PAUSE_FOR_READING = 1 << 2,
	PAUSE_FOR_KILL = 1 << 3,
};

struct tracer {
	struct buffer threads;   /* of struct tracee, by tid */
	struct buffer signalled; /* the pids that were stopped with SIGSTOP instead */
	unsigned pause_reasons;
	bool follows_exits;                /* it stays attached while nothing is paused */
	bool follows_calls;                /* and each thread stops at every system call */
	bool used_calls[FILTER_MAX_CALLS]; /* beside filter->calls */
	uint32_t owed_serial;
};

/* What is known of the sandbox's memory between two scans. */
struct meter {
	uint64_t ceiling_bytes;
	uint64_t started_us; /* when the newest task did */
	uint64_t poll_due_us, poll_cost_us, scan_due_us, recheck_us;
	uint64_t known_bytes; /* at the last poll, with what was not measured at its worst */
	uint64_t exact_bytes; /* the same, at the last scan of a paused sandbox or lower since */

	uint64_t kernel_bytes;       /* at the last scan */
	struct activity at_scan;     /* when that began */
	uint64_t anon_bytes;         /* with each page counted once, when that was last known */
	struct activity at_anon;     /* likewise */
	uint64_t region_bytes;       /* seen in anonymous shared memory */
	uint64_t region_worst_bytes; /* the most that can have been there at the last scan */
	uint64_t region_size_bytes;

	bool scanning, wants_exact;
	bool needs_stillness; /* the next exact scan waits until no thread runs */
	uint64_t scan_started_us, failing_since_us;
	struct activity at_scan_start;

	uint64_t quiet_since_us, cpu_then_us;
	bool dozing;
	struct reading reading;
	uint64_t reported_us, reported_bytes;
};

/* What a program has asked of the kernel, where that bounds what cannot be measured. */
struct requests {
	struct buffer memfds; /* of struct memfd */
	struct region_requests regions;
	uint64_t send_buffer_bytes; /* the most that a socket with a size of its own can hold */
};

/* The ids that a process has changed to; see ids.h. It has no padding. */
struct credentials {
	struct id_set {
		uint32_t real, effective, saved, files;
	} user, group;
	uint32_t keeps_capabilities;
	uint32_t group_count, groups[64];
};

struct watchdog {
	int jail_fd, proc_fd, children_fd;
	const struct filter *filter;
	uint32_t cores;              /* that programs are told of */
	uint64_t memory_limit_bytes; /* LIMIT_NONE where a cgroup holds it, or nothing does */
	uint64_t pids_limit;
	bool weighs_memory; /* no cgroup does */
	bool own_network;

	int disk_fd;
	struct buffer tmpfs_fds;    /* of int */
	struct buffer host_mounts;  /* of uint64_t: the ids of FILESYSTEM_HOST mounts */
	struct watched_task *tasks; /* the newest first */
	struct processes processes;
	struct tracer tracer;
	struct meter meter;
	struct requests requests;
	struct buffer credentials; /* of struct credentials, each distinct */
	struct scanner scanner;
	int rename_fds[2]; /* a pipe to the thread of renames.h */
	struct victim victim;
	int victim_fd; /* its pidfd while it dies, or -1 */
};

static inline struct watched_task *watchdog_task(const struct watchdog *watchdog, uint32_t id)
{
	struct watched_task *task = watchdog->tasks;

	while (task && task->order.id != id)
		task = task->next;
	return task;
}

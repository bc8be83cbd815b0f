/* jail.h - the state of one sandbox, which the files of this folder share.
 *
 * The jail enters the sandbox's mount, network, ipc and uts namespaces, but stays outside its pid
 * and user namespaces and its cgroup, where no program can see or signal it. Once the root has
 * changed, every path is the program's: the jail then goes through the descriptors below alone. */
#pragma once

#include <sys/types.h>

#include "contract/filter.h"
#include "contract/gauge.h"
#include "contract/result.h"
#include "contract/setup.h"

#define MIB(count) ((uint64_t)(count) << 20)
#define NEVER UINT64_MAX

/* One channel to the jail. */
struct caller {
	struct caller *next;
	int fd; /* -1 once it has hung up */
	bool freezes;
	struct task *task; /* whose result it waits for */
};

enum task_state {
	TASK_AHEAD,   /* started before anyone asked for it */
	TASK_RUNNING, /* a caller waits for its main process */
	TASK_LEFT,    /* it has been judged, and processes that it started go on */
	TASK_ENDING,  /* its processes are being killed */
	TASK_OVER,
};

/* One command, with every process that it starts. */
struct task {
	struct task *next; /* an older one */
	enum task_state state;
	struct caller *caller;
	uint32_t uid, gid;
	bool pty, launched, leave_running;
	int streams[3]; /* the caller's ends, until it has them */

	pid_t pid; /* of the main process, as the sandbox numbers it */
	int pidfd;
	int link_fd;   /* to the main process, until it is the program */
	int notify_fd; /* seccomp's listener; it hangs up when the last process has gone */
	int cgroup_fd;
	unsigned number;
	ino_t marker; /* its cgroup namespace, by which its processes are known */
	bool exited, failed, judged;
	struct error failure; /* why the program could not start */

	uint64_t made_us, started_us;
	uint64_t deadline_us; /* of its timeout, and then of each round of killing */
	unsigned kill_rounds;
	uint64_t reaped_cpu_us;   /* of the processes that init has reaped */
	uint64_t vanished_cpu_us; /* last seen of the processes that are gone */
	uint64_t memory_bytes;
	uint64_t largest_bytes, faulted_bytes; /* ru_maxrss and ru_minflt of what init has reaped */
	uint64_t disk_peak_bytes;
	uint64_t mapped_file_bytes, mapped_shared_bytes; /* the most that one process had mapped */
	struct result result;
};

/* A process of the sandbox, as the last census found it. */
struct member {
	pid_t pid, parent;
	pid_t thread; /* one that still has the address space; usually `pid` */
	uint64_t born;
	struct task *task; /* NULL if that cannot be told */
	char state;
	bool forked;     /* and has not called exec, so it shares pages with its relatives */
	bool may_borrow; /* may be the child of a vfork, which lives in its parent's memory */
	bool stopped_itself;
	int pidfd; /* -1 until census_identify */
	uint64_t threads, cpu_us, children_cpu_us;
	uint64_t private_bytes, table_bytes, descriptor_slots;
};

struct proc_scan {
	DIR *proc;
	struct member *members; /* by pid */
	size_t count;
	uint64_t taken_us;
};

struct watch {
	uint64_t glance_due_us, reading_due_us, reading_allowed_us;
	uint64_t memory_bytes; /* at the last reading */
	int64_t gauge_at_reading, gauge_at_glance;
	uint64_t huge_faults_at_start;
	struct gauge host;
	struct buffers {
		uint64_t bytes, unlinked_bytes, due_us;
		int64_t base_bytes; /* what the host had available with no socket unseen */
	} buffers;
	struct regions {
		struct buffer known;
		int64_t base_bytes; /* the host's shared memory when there was no region */
	} regions;
};

struct ration {
	uint64_t due_us, charged_us;
	uint64_t retired_us; /* the CPU time of no present task */
	_Atomic uint64_t paid_until_us;
	uint64_t held_until_us, used_while_held_us;
	bool held, newcomer;
};

/* What the program writes to its root, where that lies on a host disk. */
struct upper {
	int fd, scratch_fd; /* scratch_fd holds it if it is to be removed afterwards */
	uint64_t used_bytes, used_files, allowed_bytes, allowed_files;
	uint64_t free_bytes_then, free_files_then, walk_due_us, walk_allowed_us;
};

struct jail {
	struct arena arena;
	struct setup setup;
	struct order order;
	int first_channel;
	bool renamed; /* so the root is no longer as the spec has it */
	const struct spec *spec;
	const struct filter *filter;
	struct ledger *ledger;
	char *own_name; /* argv[0] */

	int host_proc_fd, meminfo_fd;
	int *bind_fds; /* for each of spec->mounts */
	int root_fd, kit_fd, disk_fd, proc_fd, pts_fd;
	int *tmpfs_fds; /* for each of spec->mounts: its file system, if that counts as memory */
	int memfd_fd;   /* the file system behind memfd_create, or -1 */
	int gate_fd;
	int cgroup_fd;
	struct upper upper;

	pid_t init_pid;
	int init_fd;   /* orders and their answers */
	int deaths_fd; /* one struct death for each process that init reaps */
	int users_fd;  /* the program's user namespace */
	struct sock_fprog program;

	struct caller *callers;
	struct task *tasks; /* the newest first */
	unsigned tasks_made;
	bool doomed, paused;
	bool noticed; /* a call under FILTER_NOTICE has been made */
	struct proc_scan census;
	struct watch watch;
	struct ration ration;
};

static inline uint64_t jail_limit(const struct jail *jail, enum limit limit)
{
	uint64_t value = jail->spec->limits.value[limit];

	return limit_in_force(value) ? value : LIMIT_NONE;
}

static inline bool jail_limits_io(const struct jail *jail)
{
	return jail_limit(jail, LIMIT_IO_READ) != LIMIT_NONE ||
	       jail_limit(jail, LIMIT_IO_WRITE) != LIMIT_NONE;
}

static inline bool jail_has(const struct jail *jail, enum controller controller)
{
	return jail->setup.controllers & controller;
}

/* a - b, or 0. */
static inline uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* a + b, or LIMIT_NONE. */
static inline uint64_t plus(uint64_t a, uint64_t b)
{
	return a + b < a ? LIMIT_NONE : a + b;
}

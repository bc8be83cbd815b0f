/* jail.h - the state of one sandbox, which the files of this folder share.
 *
 * The jail enters the sandbox's mount, network, ipc and uts namespaces, but stays outside its pid
 * and user namespaces and its cgroup, where no program can see or signal it. Once the root has
 * changed, every path is the program's: the jail then goes through the descriptors below alone. */
#pragma once

#include <sys/types.h>

#include "contract/filter.h"
#include "contract/result.h"
#include "contract/setup.h"
#include "jail/arithmetic.h"
#include "jail/watchdog/messages.h"

/* One channel to the jail. */
struct caller {
	struct caller *next;
	int fd; /* -1 once it has hung up */
	bool freezes;
	uint64_t freeze_deadline_us; /* 0 unless it waits for the sandbox to be frozen */
	bool awaits_usage;
	enum { PROGRESS_NONE, PROGRESS_DUE, PROGRESS_UNMEASURED, PROGRESS_MEASURING } progress;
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
	char name[64];  /* the start of its command, for notices */
	int barrier[2]; /* a pipe, while it is an interpreter that waits for its command */
	int streams[3]; /* the caller's ends, until it has them */

	pid_t pid; /* of the main process, as the sandbox numbers it */
	int pidfd;
	int link_fd;   /* to the main process, until it is the program */
	int notify_fd; /* seccomp's listener; init answers it, and it hangs up with the last process
	                */
	int cgroup_fd;
	uint32_t id;
	bool exited, failed, judged;
	struct error failure; /* why the program could not start */

	uint64_t made_us, started_us;
	uint64_t deadline_us; /* of its timeout, and then of each round of killing */
	unsigned kill_rounds;
	uint64_t reaped_cpu_us; /* of the processes that init has reaped */
	uint64_t memory_bytes;
	uint64_t likely_peak_bytes; /* see struct death */
	bool reached_pids, filled_disk;
	bool told_pids, told_disk;     /* in a report of its progress */
	uint64_t forks_refused_before; /* by the sandbox's cgroup, when the task started */
	uint64_t disk_deadline_us;     /* once its result waits for a last walk of the disk */
	struct result result;
};

struct memory_watch {
	uint64_t bytes;         /* at the last reading */
	uint64_t ceiling_bytes; /* as the watchdog was last told; 0 stands for the limit */
	uint64_t due_us;
	bool dozing;
	bool awaits_victim; /* init is ending one process */
};

/* A token bucket: the sandbox is paused until it has earned back the CPU time that it used. */
struct cpu_quota {
	uint64_t due_us, charged_us;
	uint64_t retired_us; /* the CPU time of no present task */
	_Atomic uint64_t paid_until_us;
	uint64_t paused_until_us;
	bool pauses, has_new_task;
};

/* The sandbox's files that lie on a host disk, which sets no limit by itself. */
struct disk_watch {
	pid_t walker_pid;
	int walker_fd; /* -1 if it has no such files */
	int host_fd;   /* on the file system that holds them */
	uint64_t used_bytes, used_files, allowed_bytes, allowed_files;
	uint64_t unlinked_bytes;
	uint64_t free_bytes_then, free_files_then; /* the host's, when the last walk began */
	uint64_t walk_started_us, walk_ended_us, walk_cost_us, due_us;
	bool walking, wants_walk;
	bool pauses, walks_paused;
	bool over; /* at the last walk, for certain */
};

struct pause {
	bool paused;
	uint32_t serial, confirmed_serial; /* of the watchdog's pause_order */
};

struct jail {
	struct arena arena;
	struct setup setup;
	struct order order;
	int first_channel;
	bool renamed; /* so the root is no longer as the spec has it */
	const struct spec *spec;
	const struct filter *filter;
	struct shared_usage *shared_usage;
	char *own_name; /* argv[0] */

	int host_proc_fd;
	int *bind_fds; /* for each of spec->mounts */
	int root_fd, generated_fd, disk_fd, proc_fd, pts_fd;
	int cgroup_fd;
	int upper_fd;   /* the directory of a writable root's changes, if that is on a host disk */
	int scratch_fd; /* holds that directory if it is to be removed afterwards */

	pid_t init_pid;
	int init_fd;    /* see watchdog/messages.h */
	int watches_fd; /* see init_limit_watches */
	int users_fd;   /* the program's user namespace */
	struct sock_fprog program;
	/* While init is killing every process, no new one may start. 0 at other times. */
	uint64_t kill_deadline_us;

	struct caller *callers;
	struct task *tasks; /* the newest first */
	uint32_t tasks_made;
	struct buffer prestart; /* in wire form: the interpreter that waits, or is to */
	int template_fd;        /* which that interpreter is forked from, or -1 */
	bool owes_prestart;     /* once no task is left */
	uint64_t prestart_due_us;
	bool doomed;
	bool noticed;             /* a call under FILTER_NOTICE has been made */
	struct notices notices;   /* for the next result */
	struct buffer used_calls; /* their names, each with a space after it */
	struct memory_watch memory;
	struct cpu_quota quota;
	struct disk_watch disk;
	struct pause pause;

	/* A limit could not be measured or enforced. The sandbox then ends with no verdict. */
	bool failed;
	struct error failure;
};

static inline void jail_fail(struct jail *jail, const struct error *err)
{
	if (!jail->failed)
		jail->failure = *err;
	jail->failed = true;
}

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

static inline uint64_t jail_capabilities(const struct jail *jail, const struct task *task)
{
	return task->uid == 0 ? jail->spec->capabilities & SPEC_ROOT_CAPABILITIES : 0;
}

static inline bool jail_has(const struct jail *jail, enum controller controller)
{
	return jail->setup.controllers & controller;
}

/* One for each page, which a file with any content takes, and some for directories. */
static inline uint64_t jail_file_limit(const struct jail *jail)
{
	return jail_limit(jail, LIMIT_DISK) / 4096 + 1024;
}

static inline bool jail_is_occupied(const struct jail *jail)
{
	for (const struct task *task = jail->tasks; task; task = task->next)
		if (task->launched && task->state != TASK_OVER)
			return true;
	return false;
}

/* messages.h - what the jail and the watchdog tell each other.
 *
 * The jail sends orders and never waits for an answer. The watchdog measures, pauses and kills,
 * and the jail alone gives verdicts. Every pid here is the sandbox's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "contract/result.h"

/* Init has three threads, with the pids 1 to 3. All count against RLIMIT_NPROC. */
enum { INIT_THREADS = 3 };

enum watchdog_message {
	ORDER_FILESYSTEM = 1, /* enum filesystem_role, with a descriptor on that file system */
	ORDER_TASK,           /* struct task_order, once with its listener and cgroup namespace */
	ORDER_KILL,           /* struct kill_order; answered with EVENT_KILLED */
	ORDER_READ,           /* answered with EVENT_READING */
	ORDER_CEILING,        /* uint64_t: the memory that the user-wide cap leaves this sandbox */
	ORDER_MEMORY_LIMIT,   /* uint64_t: in place of the one that init started with */
	ORDER_DOZE,           /* bool: whether the keeper watches the host's memory in its place */
	ORDER_PAUSE,          /* struct pause_order */
	ORDER_VICTIM,         /* uint64_t: the memory ceiling; answered with EVENT_VICTIM */

	EVENT_WATCHES, /* first of all, with its limit on inotify watches if the kernel has one */
	EVENT_READY,
	EVENT_DEATH,   /* struct death */
	EVENT_READING, /* struct reading, then a struct task_usage for each task */
	EVENT_REFUSAL, /* struct refusal */
	EVENT_NOTICED, /* a call under FILTER_NOTICE is about to go through */
	EVENT_KILLED,
	EVENT_STOPPED,  /* uint32_t: the serial of the pause_order under which nothing runs now */
	EVENT_VICTIM,   /* struct victim */
	EVENT_NEW_CALL, /* struct filter_call: the first use of it, if the spec records calls */
	WATCHDOG_MESSAGE_COUNT,
};

enum filesystem_role {
	FILESYSTEM_DISK,   /* the tmpfs that holds the sandbox's files */
	FILESYSTEM_MEMORY, /* a tmpfs whose content counts as memory */
	FILESYSTEM_HOST,   /* a mount of a host disk that counts against the disk limit */
};

/* Sent whenever one of its fields changes. */
struct task_order {
	uint32_t id;
	pid_t pid; /* of its main process */
	uint32_t gid;
	uint64_t capabilities;
	bool launched;   /* its program is executing, or about to */
	bool started;    /* a caller has asked for it */
	bool limits_cpu; /* the CPU time of every process must be counted exactly */
};

struct kill_order {
	uint32_t task;
	bool everything; /* it is the only task, and the jail starts no other before the answer */
	bool pause;      /* first, since some process has stayed ahead of the earlier rounds */
	bool strangers;  /* also the processes whose task cannot be told */
};

struct pause_order {
	bool paused;
	uint32_t serial; /* if not 0, answer with EVENT_STOPPED */
};

struct task_usage {
	uint32_t id;
	uint64_t cpu_us, memory_bytes, peak_memory_bytes;
	bool reached_pids, filled_disk;
};

/* A process that init has reaped. */
struct death {
	pid_t pid;
	int status;
	uint64_t cpu_us;
	uint64_t likely_peak_bytes; /* an estimate: to be reported, and never judged */
	struct task_usage task;     /* id 0 if its task cannot be told */
};

/* What the kernel counts by user, so that one sandbox could leave none for the others. */
enum hoard { HOARD_NONE, HOARD_IN_FLIGHT, HOARD_EPOLL_ITEMS, HOARD_PIPE_BYTES, HOARD_COUNT };

struct reading {
	uint64_t memory_bytes, threads;
	uint64_t unlinked_bytes; /* of removed files on a host disk that are still open */
	bool requested;          /* it answers an ORDER_READ */
	bool over;               /* certainly above its ceiling, and paused until it is not */
	bool idle;
	enum hoard hoard;
	uint32_t hoarder; /* the task that has the most of it */
};

/* The one process that pays for the memory limit. */
struct victim {
	uint32_t task;
	pid_t pid;    /* 0 unless it was killed */
	bool is_main; /* of its task */
	char name[32];
};

struct refusal {
	uint32_t task;
	bool fatal; /* the profile's answer is to kill, and the call is left waiting */
	struct denial denial;
};

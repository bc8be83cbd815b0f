/* call.h - a system call that waits for init's answer, and its caller's memory and descriptors. */
#pragma once

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "jail/watchdog/watchdog.h"

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif

/* A handler returns one of these, or the errno that the call fails with. */
enum { CALL_SUCCEEDS = 0, CALL_GOES_ON = -1, CALL_ANSWERED = -2 };

struct call {
	struct watchdog *watchdog;
	const struct watched_task *task;
	struct seccomp_notif notice;
	int64_t value; /* what it returns if it succeeds */
};

/* Returns how many bytes lie at that argument before the first page that cannot be read. */
ssize_t call_read_memory(const struct call *call, int index, void *out, size_t size);

/* Whether all of `data` could be stored where that argument points. */
bool call_write_memory(const struct call *call, int index, const void *data, size_t size);

/* Returns a copy of the caller's descriptor, or -1. */
int call_copy_descriptor(const struct call *call, int number);

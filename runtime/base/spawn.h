/* spawn.h - starting other programs, tuckbox's own helpers among them. Safe in threaded code. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

enum { SPAWN_MAX_FDS = 24 };

struct spawn {
	const char *const *argv; /* argv[0] is looked up in PATH unless it has a slash */
	const char *program;     /* what to run in place of argv[0], or NULL */
	const char *const *env;  /* NULL: the caller's */
	const int *fds;          /* fds[i] becomes descriptor i; -1 is /dev/null */
	size_t fd_count;         /* 0 to 2 are /dev/null if not given; all the rest are closed */
	const char *dir;         /* NULL: the caller's */
	bool new_session;        /* out of reach of the caller's terminal and process group */
	bool blocks_sigterm; /* for a helper that must outlast a logout until its parent ends it */
	int timeout_ms;      /* after which spawn_run kills it; 0 is none */
};

/* The child has default signal handling and blocks no other signal. Returns its pid. */
pid_t spawn_start(const struct spawn *spawn, struct error *err);

/* Reaps `pid`. Anything but exit code 0 is an error that speaks of `name`. Every wait here
 * continues a child that was stopped. */
int spawn_wait(pid_t pid, const char *name, struct error *err);

/* Kills a child that has not exited in time, and fails with errnum ETIME. */
int spawn_wait_within(pid_t pid, const char *name, int timeout_ms, struct error *err);
int spawn_run(const struct spawn *spawn, struct error *err);

/* Whether `fd`, on which the child `pid` answers, became readable in time. -1 is no timeout. */
bool spawn_await_answer(pid_t pid, int fd, int timeout_ms);

/* The path of a helper program or data folder that is installed beside the running program,
 * in the directory that this was started from, even if another has since taken its place. */
const char *spawn_sibling(struct arena *arena, const char *name);

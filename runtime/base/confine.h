/* confine.h - confining a process before it parses bytes from a program, an image or a network.
 *
 * A confined process has no capabilities and a seccomp allow list. It can use the descriptors that
 * it has. It cannot execute, fork, signal, trace, or open a unix socket, and its root directory
 * holds only what it was given. Callers link libseccomp and libcap. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"

enum {
	CONFINE_THREADS = 1 << 0,
	/* IP sockets, and host name lookups. /etc and the system's libraries can be read. */
	CONFINE_NETWORK = 1 << 1,
	/* `directory_fd` becomes the root, and any file in it can be made, changed or removed. */
	CONFINE_DIRECTORY = 1 << 2,
};

/* A directory descriptor that stays open leads out of the new root, so close all others. */
struct confinement {
	uid_t uid; /* what root becomes; 0 keeps it */
	gid_t gid;
	uint64_t capabilities; /* a bit for each that is kept, where the caller has it */
	unsigned allowed;      /* CONFINE_ flags */
	int directory_fd;
	/* With CONFINE_NETWORK: more that can be read. A source that is missing is left out. */
	struct confined_paths {
		struct confined_path {
			const char *source, *target; /* the target is absolute */
			bool copy; /* a file that the new user could not read in place */
		} * items;
		size_t count;
	} readable;
};

/* The process must have one thread. */
int confine_self(const struct confinement *confinement, struct error *err);

/* A child process that runs `run` confined, with no descriptors but `fds`, the confinement's
 * directory and `channel`, on which it may send messages to its parent. It dies with the thread
 * that started it. */
struct confined_task {
	int (*prepare)(void *context, struct error *err); /* before it is confined, or NULL */
	int (*run)(void *context, int channel, struct error *err);
	void *context;
	const int *fds;
	size_t fd_count;
};

struct confined_child {
	pid_t pid;
	int channel;
};

int confine_start(const struct confinement *confinement, const struct confined_task *task,
                  struct confined_child *out, struct error *err);

/* Reaps the child, which is to send no more messages of its own. Fails with the task's error. */
int confine_wait(struct confined_child *child, struct error *err);

/* Kills and reaps the child. Does nothing to one that is zeroed or was waited for. */
void confine_kill(struct confined_child *child);

/* exec.h - one more command in a running container. Its streams go straight from the jail to the
 * process that calls this, and it ends if that process does. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/daemon.h"
#include "sandbox/pump.h"

#define AUTO_EXEC __attribute__((cleanup(exec_close)))
#define EXEC_NONE                                                                                  \
	((struct exec){ .sandbox = SANDBOX_NONE,                                                   \
	                .process = PROCESS_NONE,                                                   \
	                .terminal_link = LINK_NONE,                                                \
	                .lock_fd = -1 })

struct exec {
	const struct container *container;
	struct sandbox sandbox;
	struct command command;
	struct process process;
	struct daemon_link terminal_link;
	int lock_fd; /* the caller's, or -1. It stays open in whichever process carries the streams
	              */
	bool unstarted; /* its user, directory or program is missing; `failure` says which */
	struct error failure;
};

/* Reads the body of Docker's exec call, and checks it against `container`. */
int exec_configure(const struct container *container, const json_t *body,
                   struct process_config *out, struct error *err);

/* With an `id`, others can resize its terminal. */
int exec_start(const struct container *container, const struct process_config *config,
               const char *id, struct exec *out, struct error *err);

enum { EXEC_DETACHED = -1 };

/* Carries its streams until it has ended, and returns its exit code. Or returns EXEC_DETACHED,
 * after which exec_detach keeps it running. */
int exec_finish(struct exec *exec, const struct streams *streams);

/* Forks a background process with only the exec's descriptors. Returns 0 there, and 1 here. */
int exec_detach(const struct exec *exec, struct error *err);
void exec_close(struct exec *exec);

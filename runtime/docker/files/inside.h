/* inside.h - working on a container's files, running or not, past the modes that they have. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/sandbox.h"

struct inside_task {
	/* Runs in a child that has joined the sandbox's user namespace, so only what it returns and
	 * what it writes to descriptors comes back. NULL is a failure. */
	json_t *(*work)(const void *context, const struct sandbox *sandbox, struct error *err);
	const void *context;
	bool freezes; /* the container, meanwhile */
};

json_t *inside_run(const struct container *container, const struct inside_task *task,
                   struct error *err);

/* The same for a sandbox that the caller has open. It is not frozen. */
json_t *inside_sandbox(const struct inside_task *task, const struct sandbox *sandbox,
                       struct error *err);

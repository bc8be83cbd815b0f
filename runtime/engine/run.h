/* run.h - one request from start to end: the call that every front end makes. Safe in threads. */
#pragma once

#include "sandbox/instance.h"

/* A front end's access to /workspace, just before the command and after it. Either may be NULL. */
struct workspace_hooks {
	int (*before)(void *context, int workspace_fd, struct error *err);
	int (*after)(void *context, int workspace_fd, struct error *err);
	void *context;
};

struct run {
	const struct settings *settings;
	const struct request *request;
	const char *front; /* "cli", "http" and so on, for the run log */
	struct streams streams;
	struct workspace_hooks hooks;
	struct transfer *transfer; /* what the hooks carry, for a remote provider; or NULL */
	/* Called when all is in place and the command is about to start; or NULL. */
	int (*starting)(void *context, struct error *err);
	void *starting_context;
	/* Called before that, with each port that the request publishes; or NULL. */
	void (*published)(const struct port_mapping *mapping);
};

/* Fails only if tuckbox did; whatever became of the program is a result. */
int run_request(const struct run *run, struct result *out, struct error *err);

/* The middle of run_request, for a caller with an instance: puts the code and the copies in,
 * runs the plan's command and copies /workspace out. `process` is as for instance_run. */
int run_in_instance(const struct run *run, const struct plan *plan, const struct instance *instance,
                    struct process *process, struct result *out, struct error *err);

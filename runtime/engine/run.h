/* run.h - one request from start to end: the call that every front end makes. Safe in threads. */
#pragma once

#include "engine/compile.h"
#include "engine/session_options.h"
#include "sandbox/daemon.h"

/* A front end's access to /workspace, just before the command and after it. Either may be NULL. */
struct workspace_hooks {
	int (*before)(void *context, int workspace_fd, struct error *err);
	int (*after)(void *context, int workspace_fd, struct error *err);
	void *context;
};

struct run;

/* What an executor is given, in the session's turn, with the run's files in place. */
struct execution_site {
	const struct run *run;
	const struct plan *plan;
	const struct instance *instance;
	struct command command;
	const char *code_path; /* where the code lies inside, and stays; or NULL */
};

/* Takes the place of running the command, in a live session on this host. */
struct executor {
	int (*execute)(const struct execution_site *site, struct result *out, struct error *err);
	void *context, *out;
	bool places_code; /* itself, if at all */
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
	const struct compilation
		*compilation; /* of its code, if run_compile has made one already */
	struct notices
		*notices; /* gets those of session_files_open, which has no result; or NULL */

	/* For the engine's own calls: session_open, eval_request and processes_start. */
	const struct executor *executor;
	enum opening opening;
	bool is_private;                      /* see session_options_are_private */
	const struct buffer *changed_options; /* to be stored in the session's turn */
	struct daemon_link *monitor;          /* during that turn */
};

/* Fails only if tuckbox did; whatever became of the program is a result. */
int run_request(const struct run *given, struct result *out, struct error *err);

/* The start of run_request: installs packages, and plans. `request` starts as a copy of the run's,
 * and ends as the one that the plan was made from. */
int run_plan(struct arena *arena, const struct run *run, struct request *request, struct plan *out,
             struct error *err);

/* Carries out plan->compile, with the run's files in place. Code that does not compile is no
 * failure. `session` is as for compilation_open, and `out` starts as COMPILATION_NONE. */
int run_compile(const struct run *run, const struct plan *plan, const struct instance *session,
                struct compilation *out, struct error *err);

/* The middle of run_request, for a caller with an instance: compiles, puts the code and the copies
 * in, runs the plan's command and copies /workspace out. `process` is as for instance_run. */
int run_in_instance(const struct run *run, const struct plan *plan, const struct instance *instance,
                    struct process *process, struct result *out, struct error *err);

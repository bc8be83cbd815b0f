/* compile.h - the compile step of a language: a sandbox of its own, with limits of its own, which
 * leaves the program in PLAN_PROGRAM_DIR. Each run gets a copy of that directory. */
#pragma once

#include "sandbox/instance.h"

#define AUTO_COMPILATION __attribute__((cleanup(compilation_close)))
#define COMPILATION_NONE ((struct compilation){ .instance = INSTANCE_NONE })

struct compilation {
	struct instance
		instance;        /* open, with no process in it, for as long as it is copied from */
	struct result result;    /* the compiler's */
	struct buffer output[2]; /* all in the first, since its stderr is joined to its stdout */
	uint64_t max_program_bytes;
};

/* Sets plan->compile if the plan, which was made from `request`, has a compile step. */
int compile_plan(struct arena *arena, const struct settings *settings,
                 const struct request *request, struct plan *plan, struct error *err);

/* Opens the sandbox of plan->compile. It starts with a copy of the /workspace of `session`, unless
 * that is NULL. */
int compilation_open(const struct settings *settings, const struct plan *plan,
                     const struct instance *session, struct compilation *out, struct error *err);

/* Once the compiler has ended. Afterwards a compilation is only read, and threads may share it. */
void compilation_finish(struct compilation *compilation);

/* Copies the program into the sandbox of a run. */
int compilation_install(const struct compilation *compilation, const struct plan *plan,
                        const struct instance *instance, struct error *err);

/* The result of a run whose compilation failed. The compiler's messages become its stderr. */
void compilation_fail_run(const struct compilation *compilation, const struct plan *plan,
                          const struct streams *streams, struct result *out);

/* Adds the compile step to the result of a run. */
void compilation_report(const struct compilation *compilation, const struct plan *plan,
                        struct result *out);
void compilation_close(struct compilation *compilation);

/* batch.h - one program and many inputs: compiled once, and run for each case in a sandbox of its
 * own, several at a time. Safe in threads. */
#pragma once

#include "engine/run.h"

enum { BATCH_MAX_JOBS = 256 };

struct batch_case {
	const char *input; /* NULL: that of the batch's run */
	size_t input_size;
	struct strings args; /* after those of the request */
	const char *expect;  /* or NULL. It stays in this process */
	size_t expect_size;
};

struct batch_cases {
	struct batch_case *items;
	size_t count;
};

struct batch_outcome {
	size_t index;
	struct result result;
	struct buffer output[2];
	bool judged; /* the case has an `expect` */
	bool passed; /* the status is ok, and stdout is what was expected, if anything was */
};

/* Compiling, or one case. */
struct batch_step {
	int (*work)(void *context, struct error *err);
	void *context;
	bool is_first;
	int cancel_fd; /* readable, or hung up, once the step is no longer wanted */
	short cancel_events;
};

struct batch {
	/* Of its streams only the input and the cancellation are used. Its hooks, if it has any,
	 * are those of its transfer. */
	const struct run *run;
	struct batch_cases cases;
	uint32_t jobs;  /* 0: one for each core */
	bool fail_fast; /* the first case that does not pass is the last one reported */

	/* Called in the order of the cases, in the thread of batch_run. */
	int (*report)(void *context, const struct batch_outcome *outcome, struct error *err);
	/* Does the step's work once there is room for it; in any thread. NULL: at once. */
	int (*admit)(void *context, const struct batch_step *step, struct error *err);
	void *context;
};

/* Returns 1 if every case passed, and else 0. Fails only if tuckbox did, or if it was cancelled. */
int batch_run(const struct batch *batch, struct error *err);

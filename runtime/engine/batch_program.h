/* batch_program.h - what the cases of a batch share, and how one case runs. */
#pragma once

#include "engine/batch.h"
#include "engine/route.h"

#define AUTO_BATCH_PROGRAM __attribute__((cleanup(batch_program_close)))

/* Only read once it is open. */
struct batch_program {
	const struct run *run;
	size_t case_count;
	struct arena arena;
	struct route_choice provider;
	struct request request; /* the run's, with the layers of its packages */
	struct plan plan;
	struct compilation compilation;
};

/* Plans, installs packages and compiles. `program` starts with its run, its number of cases and
 * COMPILATION_NONE. */
int batch_program_open(struct batch_program *program, struct error *err);

/* Runs one case and judges it. The case is cancelled once `cancel_fd` is readable. */
int batch_program_run(const struct batch_program *program, const struct batch_case *test,
                      int cancel_fd, struct batch_outcome *out, struct error *err);
void batch_program_close(struct batch_program *program);

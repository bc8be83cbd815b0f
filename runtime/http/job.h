/* job.h - one admitted call, from the queue to its result.
 *
 * It runs in a thread of its own. That lets the connection's thread send output meanwhile, and
 * keeps the deep stacks down to the number of runs rather than of connections. */
#pragma once

#include "http/exchange.h"

struct job;

struct job_kind {
	int (*perform)(struct job *job, const struct run *run); /* sets job->err */
	/* Adds the fields of the reply. `output` is NULL in a stream's last event. */
	void (*emit)(const struct job *job, struct json_stream *json, const struct buffer *output);
	void (*free)(struct job *job); /* or NULL */
	bool unqueued;                 /* it runs no program */
};

struct job {
	const struct job_kind *kind; /* by default, a run */
	void *context;               /* the kind's */
	uint64_t other_bytes;        /* of the reply, besides output and files */
	struct exchange *exchange;
	struct call call;
	struct ticket ticket;
	pthread_t thread;
	bool joined;

	int events[2];           /* call.stream: a pipe of JSON lines */
	bool began;              /* an event has been written */
	struct buffer output[2]; /* all of it; or, in a stream, the start of a character */

	int status;
	struct result result;
	struct error err;
};

/* Becomes exchange->job. */
struct job *job_new(struct exchange *exchange);

/* Checks job->call against what its caller may ask for. */
int job_admit(struct job *job, struct error *err);

/* Waits for a place, then for the result. A streamed call returns at its first event instead, with
 * exchange->response set. */
int job_run(struct job *job, struct error *err);

/* The same for a job of `kind`, or for a run if that is NULL. Also fills in the reply. */
int job_reply(struct job *job, const struct job_kind *kind, struct error *err);
void job_emit_run(const struct job *job, struct json_stream *json, const struct buffer *output);

/* Drops the output and the files of a run that is over, after which the job can run again. */
void job_reset(struct job *job);

/* Cancels the run if it is not over. */
void job_end(struct job *job);

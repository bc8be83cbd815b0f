/* fusion.c - SandboxFusion's API, as the trainers of language models call it.
 *
 * They count any error but a 504 against the program, and so too a reply that comes late. So a run
 * starts only on a core of its own and only while it can still end in time. */
#include <sys/param.h>

#include "api/fusion_json.h"
#include "base/clock.h"
#include "http/endpoints.h"
#include "http/job.h"

/* A caller waits for both timeouts and 10 s more. The last second is for the reply. */
enum { GRACE_US = 9000000 };

int endpoint_ping(struct exchange *exchange, struct error *err)
{
	(void)err;
	buffer_add_text(&exchange->reply.text, "\"pong\"");
	return 0;
}

/* A language that this host lacks may be compiled at a provider. */
static bool is_compiled(struct exchange *exchange, const char *name)
{
	struct language language;
	struct error ignored;

	return language_find(&exchange->arena, &exchange->server->settings.paths, name, &language,
	                     &ignored) < 0 ||
	       language.compile.count;
}

/* Whether it ran out of time while it had less than nine tenths of a core. */
static bool may_have_starved(const struct result *result)
{
	const struct compile_result *compile = &result->compile;

	if (compile->ran && compile->status == STATUS_TIMEOUT)
		return compile->cpu_us < compile->duration_us / 10 * 9;
	return result->status == STATUS_TIMEOUT && result->cpu_us < result->duration_us / 10 * 9;
}

/* A run has no network and keeps nothing, so one that others may have starved is repeated. */
static int run_in_time(struct job *job, uint64_t compile_us, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + GRACE_US + compile_us;
	bool compiles = is_compiled(job->exchange, job->call.request.language);

	job->ticket = (struct ticket){ .core = CORE_SHARED,
		                       .deadline_us = deadline_us - (compiles ? compile_us : 0) };
	while (job_run(job, err) == 0) {
		if (!job->ticket.was_crowded || !may_have_starved(&job->result))
			return 0;
		job->ticket = (struct ticket){
			.core = CORE_OWN,
			.is_repeat = true,
			.follows = true,
			.deadline_us =
				deadline_us - MIN(job->result.compile.duration_us, compile_us),
		};
		if (clock_now_us() > job->ticket.deadline_us)
			return error_set(err, ERROR_BUSY,
			                 "the server was too busy to time the program; try again");
		job_reset(job);
	}
	return -1;
}

int endpoint_run_code(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);
	struct fusion_call fusion = { .call = &job->call };
	uint64_t *defaults = job->call.defaults.value;

	/* With more, a program could take the core of the one beside it. */
	defaults[LIMIT_CPUS] = MIN(exchange->server->settings.defaults.value[LIMIT_CPUS], 1000);
	if (fusion_read(&exchange->arena, exchange->json, &fusion, err) < 0 ||
	    job_admit(job, err) < 0)
		return -1;
	if (run_in_time(job, defaults[LIMIT_COMPILE_TIMEOUT] * 1000, err) == 0) {
		if (job->result.status == STATUS_CANCELLED)
			return error_set(err, ERROR_BUSY, "the run was cancelled; try again");
		fusion_emit_result(&exchange->reply, &fusion, &job->result, job->output);
		return 0;
	}
	if (err->kind == ERROR_BUSY)
		return -1;
	fusion_emit_failure(&exchange->reply.text, err);
	return 0;
}

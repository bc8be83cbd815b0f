/* runs.c - the endpoints that take a call: run, exec and plan. */
#include "api/call_json.h"
#include "api/content.h"
#include "api/exec_json.h"
#include "api/preview.h"
#include "base/json.h"
#include "http/endpoints.h"
#include "http/job.h"

enum { MAX_COLLECTED_BYTES = 64 << 20 };

static int admit(struct exchange *exchange, struct call *call, struct error *err)
{
	struct grant grant = exchange->server->grant;

	grant.tenant = exchange->tenant;
	if (admit_call(&exchange->arena, &exchange->server->settings, &grant, call, err) < 0)
		return -1;

	uint64_t output_bytes = call->request.limits.value[LIMIT_OUTPUT];
	if (!call->stream && output_bytes > MAX_COLLECTED_BYTES &&
	    output_bytes <= exchange->server->settings.ceilings.value[LIMIT_OUTPUT])
		return error_set(err, ERROR_REFUSED,
		                 "one reply holds at most %dM of output; ask for less, or use "
		                 "/api/v1/run with \"stream\": true",
		                 MAX_COLLECTED_BYTES >> 20);
	return 0;
}

static int close_reply(struct exchange *exchange)
{
	content_emit_collected(&exchange->reply, &exchange->job->call.transfer);
	emit_close(&exchange->reply.text, '}');
	return 0;
}

int endpoint_run(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);

	if (call_read(&exchange->arena, exchange->json, &job->call, err) < 0 ||
	    admit(exchange, &job->call, err) < 0 || job_run(job, err) < 0)
		return -1;
	if (job->call.stream)
		return 0;
	emit_open(&exchange->reply.text, NULL, '{');
	result_emit(&exchange->reply, &job->result, job->output, TERMS_JSON);
	return close_reply(exchange);
}

int endpoint_exec(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);
	struct request *request = &job->call.request;

	if (exec_read(&exchange->arena, exchange->json, exchange->tenant ?: "local", &job->call,
	              err) < 0)
		return -1;
	request->image = request->image ?: exchange->server->settings.serve.image;
	if (admit(exchange, &job->call, err) < 0 || job_run(job, err) < 0)
		return -1;
	emit_open(&exchange->reply.text, NULL, '{');
	exec_emit_result(&exchange->reply, &job->result, &job->output[0]);
	return close_reply(exchange);
}

int endpoint_plan(struct exchange *exchange, struct error *err)
{
	struct call call = { 0 };
	struct preview preview;

	if (call_read(&exchange->arena, exchange->json, &call, err) < 0 ||
	    admit(exchange, &call, err) < 0 ||
	    preview_make(&exchange->arena, &exchange->server->settings, &call.request, &preview,
	                 err) < 0)
		return -1;
	preview_emit(&exchange->reply.text, &preview);
	return 0;
}

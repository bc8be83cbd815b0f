/* runs.c - the endpoints that take a call: run, exec and plan. */
#include "api/call_json.h"
#include "api/content.h"
#include "api/exec_json.h"
#include "api/preview.h"
#include "base/json.h"
#include "http/endpoints.h"
#include "http/job.h"

int endpoint_run(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);

	if (call_read(&exchange->arena, exchange->json, &job->call, err) < 0 ||
	    job_admit(job, err) < 0)
		return -1;
	return job_reply(job, NULL, err);
}

int endpoint_exec(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);
	struct request *request = &job->call.request;

	if (exec_read(&exchange->arena, exchange->json, exchange->tenant ?: "local", &job->call,
	              err) < 0)
		return -1;
	request->image = request->image ?: exchange->server->settings.serve.image;
	if (job_admit(job, err) < 0 || job_run(job, err) < 0)
		return -1;
	emit_open(&exchange->reply.text, NULL, '{');
	exec_emit_result(&exchange->reply, &job->result, &job->output[0]);
	content_emit_collected(&exchange->reply, &job->call.transfer);
	emit_close(&exchange->reply.text, '}');
	return 0;
}

int endpoint_plan(struct exchange *exchange, struct error *err)
{
	struct job *job = job_new(exchange);
	struct preview preview;

	if (call_read(&exchange->arena, exchange->json, &job->call, err) < 0 ||
	    job_admit(job, err) < 0 ||
	    preview_make(&exchange->arena, &exchange->server->settings, &job->call.request,
	                 &preview, err) < 0)
		return -1;
	preview_emit(&exchange->reply.text, &preview);
	return 0;
}

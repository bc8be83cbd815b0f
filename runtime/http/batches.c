/* batches.c - the endpoint of batches. Each case waits in the queue as a run of its own. */
#include <poll.h>
#include <sys/param.h>

#include "api/batch_json.h"
#include "api/call_json.h"
#include "http/endpoints.h"
#include "http/job.h"

#define FIELD(name) offsetof(struct batch, name)

/* Past this, a result keeps its verdict and loses its output. */
enum { MAX_REPLY_BYTES = 48 << 20 };

struct served_batch {
	struct exchange *exchange;
	const char *tenant;
	enum core_need core;
};

static int read_cases(struct arena *arena, json_t *value, void *field, struct error *err)
{
	if (!json_is_array(value))
		return document_mismatch(value, "a list of objects", err);
	for (size_t i = 0; i < json_array_size(value); i++)
		if (batch_read_case(arena, json_array_get(value, i), field, err) < 0)
			return error_wrap(err, "case %zu", i);
	return 0;
}

/* The body is a call with three more members. */
static int read_batch(struct exchange *exchange, struct batch *batch, struct call *call,
                      struct error *err)
{
	static const struct member members[] = {
		{ "cases", read_cases, NULL, FIELD(cases) },
		{ "jobs", member_count, NULL, FIELD(jobs) },
		{ "failFast", member_bool, NULL, FIELD(fail_fast) },
		{ 0 },
	};
	json_auto_t *rest = json_copy(exchange->json);

	if (document_take(&exchange->arena, rest, members, batch, err) < 0 ||
	    call_read(&exchange->arena, rest, call, err) < 0)
		return -1;
	if (call->stream)
		return error_set(err, ERROR_INVALID, "a batch has one reply; leave out stream");
	return job_admit(exchange->job, err);
}

static int admit_step(void *context, const struct batch_step *step, struct error *err)
{
	const struct served_batch *served = context;
	struct queue *queue = &served->exchange->server->runs;
	struct ticket ticket = { served->tenant, .caller_fd = step->cancel_fd,
		                 .caller_events = step->cancel_events, .core = served->core,
		                 .follows = !step->is_first };

	if (queue_enter(queue, &ticket, err) < 0) {
		if (step->is_first)
			served->exchange->retry_after_s = ticket.retry_after_s;
		return -1;
	}
	int status = step->work(step->context, err);
	queue_leave(queue, &ticket);
	return status;
}

/* Returns false if the reply is then too large. */
static bool add_result(struct buffer *reply, const struct batch_outcome *outcome, bool with_output)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	const char *piece;

	buffer_add_text(reply, outcome->index ? ", " : "");
	batch_emit_outcome(&json, outcome, with_output, TERMS_JSON);
	for (size_t size; (size = json_stream_next(&json, &piece));) {
		if (with_output && reply->size + size > MAX_REPLY_BYTES)
			return false;
		buffer_add(reply, piece, size);
	}
	return true;
}

static int report_outcome(void *context, const struct batch_outcome *outcome, struct error *err)
{
	struct exchange *exchange = ((struct served_batch *)context)->exchange;
	struct buffer *reply = &exchange->reply.text;
	size_t size = reply->size;

	(void)err;
	metrics_count_run(&exchange->server->metrics, &outcome->result);
	if (add_result(reply, outcome, true))
		return 0;
	reply->size = size;
	add_result(reply, outcome, false);
	return 0;
}

static int run_batch(struct exchange *exchange, struct batch batch, struct call *call,
                     struct error *err)
{
	const struct queue *runs = &exchange->server->runs;
	struct buffer *reply = &exchange->reply.text;
	struct run run = admit_run(&exchange->server->settings, call, "http");
	/* A caller that asks for more jobs than there are cores has cases that wait. */
	struct served_batch served = { exchange, call->request.tenant ?: "local",
		                       batch.jobs > runs->cores ? CORE_NONE : CORE_OWN };

	run.streams.cancel_fd = exchange->connection->fd;
	run.streams.cancel_events = POLLRDHUP;
	batch.run = &run;
	batch.jobs = (uint32_t)MIN(batch.jobs ?: runs->cores, runs->max_running);
	batch.report = report_outcome;
	batch.admit = admit_step;
	batch.context = &served;
	emit_open(reply, NULL, '{');
	emit_open(reply, "results", '[');

	int passed = batch_run(&batch, err);
	if (passed < 0)
		return -1;
	emit_close(reply, ']');
	emit_bool(reply, "passed", passed);
	emit_close(reply, '}');
	return 0;
}

int endpoint_batch(struct exchange *exchange, struct error *err)
{
	struct queue *batches = &exchange->server->batches;
	struct batch batch = { 0 };
	struct call *call = &job_new(exchange)->call;

	if (read_batch(exchange, &batch, call, err) < 0)
		return -1;

	struct ticket ticket = { call->request.tenant ?: "local",
		                 .caller_fd = exchange->connection->fd };
	if (queue_enter(batches, &ticket, err) < 0)
		return -1;
	int status = run_batch(exchange, batch, call, err);
	connections_hold_reply(&exchange->server->connections, exchange->connection,
	                       exchange->reply.text.size);
	queue_leave(batches, &ticket);
	return status;
}

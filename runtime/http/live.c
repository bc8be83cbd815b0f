/* live.c - the endpoints of a live session: open, eval and processes. */
#include <string.h>

#include "api/call_json.h"
#include "api/content.h"
#include "engine/live/eval.h"
#include "engine/live/processes.h"
#include "engine/session_open.h"
#include "http/endpoints.h"
#include "http/job.h"

#define FIELD(member) offsetof(struct live, member)

/* What these endpoints add to a job. */
struct live {
	const char *context, *signal;
	bool reset, tty;
	json_t *timeout;
	struct process_input input;

	struct opened_session opened;
	struct evaluation evaluation;
	uint32_t id;
	struct process_info process;
	struct log_cursor cursor;
};

static struct live *begin(struct exchange *exchange)
{
	struct job *job = job_new(exchange);

	return job->context = arena_alloc(&exchange->arena, sizeof(struct live));
}

/* Reads `extras`, and the rest of the body as a call to the session of the path. */
static int read_call(struct exchange *exchange, const struct member *extras, struct error *err)
{
	struct job *job = exchange->job;
	json_auto_t *rest = json_copy(exchange->json);

	if (document_take(&exchange->arena, rest, extras, job->context, err) < 0 ||
	    call_read_fields(&exchange->arena, rest, &job->call, err) < 0)
		return -1;
	if (job->call.request.session || job->call.request.tenant)
		return error_set(
			err, ERROR_INVALID,
			"the path names the session, and the token the tenant; leave both out");
	job->call.request.session = exchange->name;
	return 0;
}

static int perform_open(struct job *job, const struct run *run)
{
	struct live *live = job->context;

	return session_open(run, live->reset, &live->opened, &job->err);
}

static void emit_opened(const struct job *job, struct json_stream *json,
                        const struct buffer *output)
{
	const struct live *live = job->context;

	(void)output;
	session_open_emit(&json->text, job->exchange->name, &live->opened, TERMS_JSON);
}

int endpoint_session_open(struct exchange *exchange, struct error *err)
{
	static const struct member extras[] = { { "reset", member_bool, NULL, FIELD(reset) },
		                                { 0 } };
	static const struct job_kind kind = { perform_open, .emit = emit_opened };
	const struct live *live = begin(exchange);

	if (read_call(exchange, extras, err) < 0)
		return -1;
	exchange->job->call.forgets_options = live->reset;
	return job_admit(exchange->job, err) < 0 ? -1 : job_reply(exchange->job, &kind, err);
}

static int perform_eval(struct job *job, const struct run *run)
{
	struct live *live = job->context;
	const struct eval_options options = { live->context, live->reset };
	int status = eval_request(run, &options, &live->evaluation, &job->err);

	job->result = live->evaluation.result;
	for (size_t i = 0; i < live->evaluation.results.count; i++)
		for (size_t j = 0; j < live->evaluation.results.items[i].count; j++)
			job->other_bytes += live->evaluation.results.items[i].items[j].size;
	return status;
}

static void emit_evaluation(const struct job *job, struct json_stream *json,
                            const struct buffer *output)
{
	const struct live *live = job->context;

	job_emit_run(job, json, output);
	evaluation_emit(json, &live->evaluation);
}

static void free_evaluation(struct job *job)
{
	evaluation_free(&((struct live *)job->context)->evaluation);
}

int endpoint_session_eval(struct exchange *exchange, struct error *err)
{
	static const struct member extras[] = { { "context", member_text, NULL, FIELD(context) },
		                                { "reset", member_bool, NULL, FIELD(reset) },
		                                { 0 } };
	static const struct job_kind kind = { perform_eval, emit_evaluation,
		                              .free = free_evaluation };

	begin(exchange);
	if (read_call(exchange, extras, err) < 0 || job_admit(exchange->job, err) < 0)
		return -1;
	return job_reply(exchange->job, &kind, err);
}

static struct process_target target_of(const struct job *job, const struct run *run)
{
	const struct live *live = job->context;

	return (struct process_target){ run->settings, job->call.request.session, live->id,
		                        .foreign = true, .streams = run->streams };
}

static void emit_process(const struct job *job, struct json_stream *json,
                         const struct buffer *output)
{
	(void)output;
	processes_emit(json, &((const struct live *)job->context)->process, TERMS_JSON);
}

static int perform_start(struct job *job, const struct run *run)
{
	return processes_start(run, &((struct live *)job->context)->process, &job->err);
}

int endpoint_process_start(struct exchange *exchange, struct error *err)
{
	static const struct member extras[] = { { "tty", member_bool, NULL, FIELD(tty) },
		                                { "rows", member_count, NULL, FIELD(input.rows) },
		                                { "columns", member_count, NULL,
		                                  FIELD(input.columns) },
		                                { 0 } };
	static const struct job_kind kind = { perform_start, .emit = emit_process };
	const struct live *live = begin(exchange);
	struct call *call = &exchange->job->call;

	if (read_call(exchange, extras, err) < 0)
		return -1;
	if (!call->request.code && !call->request.args.count)
		return error_set(err, ERROR_INVALID, "give command, or language and code");
	if (call->input_size || call->transfer.wanted.count)
		return error_set(
			err, ERROR_INVALID,
			"a process takes no stdin or filesOut here; once it has started, use "
			"processes/ID/stdin and files/PATH");
	call->request.tty = live->tty;
	call->request.rows = live->input.rows;
	call->request.columns = live->input.columns;
	return job_admit(exchange->job, err) < 0 ? -1 : job_reply(exchange->job, &kind, err);
}

/* These run no program, so they take no place in the queue, where they would wait for a turn. */
static int reply_about_process(struct exchange *exchange, const struct member *members,
                               struct job_kind kind, struct error *err)
{
	struct job *job = exchange->job;
	struct live *live = job->context;
	struct job_kind *kept = arena_alloc(&exchange->arena, sizeof(kind));

	*kept = kind;
	kept->unqueued = true;
	job->call.request.session = exchange_session(exchange, exchange->name);
	if ((members && document_read(&exchange->arena, exchange->json, members, live, err) < 0) ||
	    processes_parse_id(exchange->id, &live->id, err) < 0)
		return -1;
	return job_reply(job, kept, err);
}

int endpoint_processes(struct exchange *exchange, struct error *err)
{
	const struct process_target target = { &exchange->server->settings,
		                               exchange_session(exchange, exchange->name),
		                               .foreign = true, .streams = STREAMS_NONE };
	struct buffer *text = &exchange->reply.text;
	struct process_list list;

	if (processes_list(&exchange->arena, &target, &list, err) < 0)
		return -1;
	emit_open(text, NULL, '[');
	for (size_t i = 0; i < list.count; i++) {
		emit_open(text, NULL, '{');
		processes_emit(&exchange->reply, &list.items[i], TERMS_JSON);
		emit_close(text, '}');
	}
	emit_close(text, ']');
	return 0;
}

static int perform_status(struct job *job, const struct run *run)
{
	const struct process_target target = target_of(job, run);

	return processes_wait(&target, 0, &((struct live *)job->context)->process, &job->err);
}

int endpoint_process(struct exchange *exchange, struct error *err)
{
	begin(exchange);
	return reply_about_process(exchange, NULL,
	                           (struct job_kind){ perform_status, .emit = emit_process }, err);
}

static int perform_wait(struct job *job, const struct run *run)
{
	const struct process_target target = target_of(job, run);
	struct live *live = job->context;
	uint64_t timeout_ms = LIMIT_NONE;

	if (live->timeout &&
	    call_read_limit(live->timeout, LIMIT_TIMEOUT, &timeout_ms, &job->err) < 0)
		return error_wrap(&job->err, "timeout");
	return processes_wait(&target, timeout_ms, &live->process, &job->err);
}

int endpoint_process_wait(struct exchange *exchange, struct error *err)
{
	static const struct member members[] = { { "timeout", member_any, NULL, FIELD(timeout) },
		                                 { 0 } };

	begin(exchange);
	return reply_about_process(exchange, members,
	                           (struct job_kind){ perform_wait, .emit = emit_process }, err);
}

static int read_signal(struct arena *arena, json_t *value, void *field, struct error *err)
{
	if (!json_is_integer(value))
		return member_text(arena, value, field, err);
	*(const char **)field =
		arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return 0;
}

static int perform_kill(struct job *job, const struct run *run)
{
	const struct process_target target = target_of(job, run);
	struct live *live = job->context;
	int signal;

	if (processes_parse_signal(live->signal ?: "TERM", &signal, &job->err) < 0)
		return -1;
	return processes_signal(&target, signal, &live->process, &job->err);
}

int endpoint_process_kill(struct exchange *exchange, struct error *err)
{
	static const struct member members[] = { { "signal", read_signal, NULL, FIELD(signal) },
		                                 { 0 } };

	begin(exchange);
	return reply_about_process(exchange, members,
	                           (struct job_kind){ perform_kill, .emit = emit_process }, err);
}

static int read_data(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct process_input *input = field;

	return content_read(arena, value, &input->data, &input->size, err);
}

static int perform_send(struct job *job, const struct run *run)
{
	const struct process_target target = target_of(job, run);
	struct live *live = job->context;

	return processes_send(&target, &live->input, &live->process, &job->err);
}

int endpoint_process_stdin(struct exchange *exchange, struct error *err)
{
	static const struct member members[] = { { "data", read_data, NULL, FIELD(input) },
		                                 { "eof", member_bool, NULL, FIELD(input.end) },
		                                 { "rows", member_count, NULL, FIELD(input.rows) },
		                                 { "columns", member_count, NULL,
		                                   FIELD(input.columns) },
		                                 { 0 } };

	begin(exchange);
	return reply_about_process(exchange, members,
	                           (struct job_kind){ perform_send, .emit = emit_process }, err);
}

static int perform_logs(struct job *job, const struct run *run)
{
	const struct process_target target = target_of(job, run);
	struct live *live = job->context;

	return processes_read_log(&target, job->call.stream, &live->cursor, &live->process,
	                          &job->err);
}

static void emit_log(const struct job *job, struct json_stream *json, const struct buffer *output)
{
	const struct live *live = job->context;

	processes_emit_log(json, &live->process, &live->cursor, output, TERMS_JSON);
}

int endpoint_process_logs(struct exchange *exchange, struct error *err)
{
	struct live *live = begin(exchange);
	const char *offset =
		MHD_lookup_connection_value(exchange->mhd, MHD_GET_ARGUMENT_KIND, "offset");
	const char *follow =
		MHD_lookup_connection_value(exchange->mhd, MHD_GET_ARGUMENT_KIND, "follow");

	if (offset && units_parse(UNIT_COUNT, offset, &live->cursor.offset, err) < 0)
		return error_wrap(err, "offset");
	exchange->job->call.stream = follow && strcasecmp(follow, "true") == 0;
	if (follow && !exchange->job->call.stream && strcasecmp(follow, "false") != 0)
		return error_set(err, ERROR_INVALID, "follow is true or false");
	return reply_about_process(exchange, NULL,
	                           (struct job_kind){ perform_logs, .emit = emit_log }, err);
}

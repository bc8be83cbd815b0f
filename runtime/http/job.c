/* job.c - one admitted call, from the queue to its result. */
#include "http/job.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "api/content.h"
#include "base/json.h"

enum { STREAM_BLOCK_BYTES = 32 << 10, MAX_COLLECTED_BYTES = 64 << 20 };

static int perform_run(struct job *job, const struct run *run)
{
	return run_request(run, &job->result, &job->err);
}

void job_emit_run(const struct job *job, struct json_stream *json, const struct buffer *output)
{
	result_emit(json, &job->result, output, TERMS_JSON);
	content_emit_collected(json, &job->call.transfer);
}

static const struct job_kind run_kind = { perform_run, .emit = job_emit_run };

struct job *job_new(struct exchange *exchange)
{
	struct job *job = exchange->job = arena_alloc(&exchange->arena, sizeof(*job));

	job->kind = &run_kind;
	job->exchange = exchange;
	job->joined = true;
	job->events[0] = job->events[1] = -1;
	return job;
}

int job_admit(struct job *job, struct error *err)
{
	struct exchange *exchange = job->exchange;
	struct call *call = &job->call;

	if (exchange_admit(exchange, call, err) < 0)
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

static int send_event(struct job *job, struct json_stream *event)
{
	buffer_add_text(&event->text, "}\n");
	job->began = true;
	return json_stream_write(event, job->events[1]);
}

/* Sends the first `size` bytes of what a stream has pending. */
static int send_output(struct job *job, int stream, size_t size)
{
	AUTO_JSON_STREAM struct json_stream event = { 0 };
	struct buffer *pending = &job->output[stream];

	if (size == 0)
		return 0;
	emit_open(&event.text, NULL, '{');
	emit_text(&event.text, "type", stream ? "stderr" : "stdout");
	if (!emit_bytes(&event.text, "text", pending->data, size))
		emit_base64(&event.text, "base64", pending->data, size);
	pending->size -= size;
	memmove(pending->data, pending->data + size, pending->size);
	return send_event(job, &event);
}

static int stream_output(void *context, int stream, const char *data, size_t size)
{
	struct job *job = context;
	struct buffer *pending = &job->output[stream];

	buffer_add(pending, data, size);
	return send_output(job, stream, utf8_whole_size(pending->data, pending->size));
}

static void finish_stream(struct job *job)
{
	AUTO_JSON_STREAM struct json_stream event = { 0 };

	for (int stream = 0; stream < 2; stream++)
		send_output(job, stream, job->output[stream].size);
	if (job->status == 0) {
		emit_open(&event.text, NULL, '{');
		emit_text(&event.text, "type", "result");
		job->kind->emit(job, &event, NULL);
		send_event(job, &event);
	} else if (job->began) {
		result_emit_error(&event.text, &job->err);
		event.text.size--; /* opens the object again */
		emit_text(&event.text, "type", "error");
		send_event(job, &event);
	}
	close_slot(&job->events[1]);
}

/* The run keeps its place until its reply fits in memory, so no further run can add to it. */
static void hold_reply(struct job *job)
{
	const struct transfer *transfer = &job->call.transfer;
	struct exchange *exchange = job->exchange;
	uint64_t bytes = job->other_bytes + job->output[0].size + job->output[1].size;

	for (size_t i = 0; i < transfer->out.count; i++)
		bytes += 2 * strlen(transfer->out.items[i].path) +
		         (transfer->out.items[i].data ? transfer->out.items[i].size : 0);
	connections_hold_reply(&exchange->server->connections, exchange->connection, bytes);
}

static void *work(void *context)
{
	struct job *job = context;
	struct server *server = job->exchange->server;
	struct run run = admit_run(&server->settings, &job->call, "http");

	run.streams.sink = job->call.stream ? stream_output : pump_collect;
	run.streams.context = job->call.stream ? (void *)job : job->output;
	run.streams.cancel_fd = job->ticket.caller_fd;
	run.streams.cancel_events = POLLRDHUP;
	job->status = job->kind->perform(job, &run);
	hold_reply(job);
	if (!job->kind->unqueued) {
		metrics_count_run(&server->metrics, job->status == 0 ? &job->result : NULL);
		queue_leave(&server->runs, &job->ticket);
	}
	if (job->call.stream)
		finish_stream(job);
	return NULL;
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t size)
{
	struct job *job = context;

	(void)position;
	exchange_enter(job->exchange, PHASE_WORKING);
	ssize_t got = TEMP_FAILURE_RETRY(read(job->events[0], out, size));
	exchange_enter(job->exchange, PHASE_WRITING);
	if (got > 0) {
		job->exchange->connection->sent_bytes += (uint64_t)got;
		return got;
	}
	close_slot(&job->events[0]);
	return MHD_CONTENT_READER_END_OF_STREAM;
}

/* The headers wait for the first event, so that a run that cannot start gets its own status. */
static bool begin_stream(struct job *job)
{
	struct pollfd events = { job->events[0], POLLIN, 0 };
	struct exchange *exchange = job->exchange;

	TEMP_FAILURE_RETRY(poll(&events, 1, -1));
	if (!(events.revents & POLLIN))
		return false;
	exchange->content_type = "application/x-ndjson";
	exchange->response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
	                                                       read_events, job, NULL);
	return true;
}

static int start(struct job *job, struct error *err)
{
	if (job->call.stream && pipe2(job->events, O_CLOEXEC) < 0)
		return error_errno(err, "create a pipe");
	errno = pthread_create(&job->thread, NULL, work, job);
	if (errno)
		return error_errno(err, "start a thread");
	job->joined = false;
	return 0;
}

int job_run(struct job *job, struct error *err)
{
	struct exchange *exchange = job->exchange;
	struct queue *queue = &exchange->server->runs;

	job->ticket.tenant_name = job->call.request.tenant ?: "local";
	job->ticket.session = job->call.request.session;
	job->ticket.caller_fd = exchange->connection->fd;
	if (!job->kind->unqueued && queue_enter(queue, &job->ticket, err) < 0) {
		exchange->retry_after_s = job->ticket.retry_after_s;
		return -1;
	}
	if (start(job, err) < 0) {
		if (!job->kind->unqueued)
			queue_leave(queue, &job->ticket);
		return -1;
	}
	if (job->call.stream && begin_stream(job))
		return 0;
	pthread_join(job->thread, NULL);
	job->joined = true;
	if (job->status < 0)
		*err = job->err;
	return job->status;
}

int job_reply(struct job *job, const struct job_kind *kind, struct error *err)
{
	struct json_stream *reply = &job->exchange->reply;

	job->kind = kind ?: &run_kind;
	if (job_run(job, err) < 0)
		return -1;
	if (job->call.stream)
		return 0;
	emit_open(&reply->text, NULL, '{');
	job->kind->emit(job, reply, job->output);
	emit_close(&reply->text, '}');
	return 0;
}

void job_reset(struct job *job)
{
	buffer_free(&job->output[0]);
	buffer_free(&job->output[1]);
	job->call.transfer.out = (struct file_entries){ 0 };
	job->call.transfer.truncated = false;
}

void job_end(struct job *job)
{
	if (!job->joined && job->events[0] >= 0)
		shutdown(job->ticket.caller_fd, SHUT_RDWR);
	close_slot(&job->events[0]);
	if (!job->joined)
		pthread_join(job->thread, NULL);
	job->joined = true;
	close_slot(&job->events[1]);
	job_reset(job);
	if (job->kind->free)
		job->kind->free(job);
}

/* processes.c - the caller's side of a session's detached processes. */
#include "engine/live/processes.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "engine/end_note.h"
#include "engine/live/process_handover.h"
#include "engine/monitor_client.h"

enum { INPUT_PIECE_BYTES = 64 << 10 };

static void describe(const struct request *request, const struct command *command, char *out)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (request->code)
		buffer_format(&text, "%s %.*s", request->language ?: "run", PROCESS_COMMAND_BYTES,
		              request->file_name ?: request->code);
	for (size_t i = 0; !request->code && i < command->argv.count; i++)
		buffer_format(&text, "%s%s", i ? " " : "", command->argv.items[i]);
	snprintf(out, PROCESS_COMMAND_BYTES, "%.*s",
	         (int)utf8_whole_size(text.data, MIN(text.size, PROCESS_COMMAND_BYTES - 1)),
	         text.data);
}

static int detach(const struct execution_site *site, struct result *out, struct error *err)
{
	const struct run *run = site->run;
	struct command command = site->command;
	AUTO_HELD struct held_process process = HELD_NONE;
	const struct request *request = run->request;
	const struct limits *asked = run->executor->context;
	struct process_info *info = run->executor->out;
	struct handover handover = { .info.terminal = request->tty,
		                     .output_bytes = asked->value[LIMIT_OUTPUT] ?: LIMIT_NONE,
		                     .foreign = request->foreign,
		                     .owner_only = process_is_owner_only(site) };

	command.timeout_ms = asked->value[LIMIT_TIMEOUT] ?: LIMIT_NONE;
	command.output_bytes = handover.output_bytes;
	snprintf(handover.code_path, sizeof(handover.code_path), "%s", site->code_path ?: "");
	describe(request, &command, handover.info.command);
	if (held_process_start(site->instance, &command, &process, err) < 0 ||
	    sandbox_ask_progress(&process.sandbox, &(struct progress_order){ 0 }, err) < 0)
		return -1;

	int ended = sandbox_await_progress(&process.sandbox, out, err);
	if (ended < 0)
		return -1;
	handover.info.running = !ended;
	handover.info.result = *out;
	if (held_process_hand_over(run->monitor, &process, &command, &handover, err) < 0)
		return -1;
	*info = handover.info;
	return 0;
}

int processes_start(const struct run *run, struct process_info *out, struct error *err)
{
	/* The request's own, without what its session remembers for calls that are waited for. */
	struct limits asked = run->request->limits;
	const struct executor executor = { detach, &asked, .out = out };
	struct run detaching = *run;
	struct result result;

	if (run->request->out_dir)
		return error_set(
			err, ERROR_INVALID,
			"--out cannot wait for a detached process; fetch the files afterwards "
			"with `tuckbox session get`");
	*out = (struct process_info){ 0 };
	detaching.executor = &executor;
	detaching.opening = OPEN_IF_NEEDED;
	if (run_request(&detaching, &result, err) < 0)
		return -1;
	if (!out->id)
		return error_set(err, ERROR_BUSY, "cancelled while waiting for the session's turn");
	out->result = result;
	return 0;
}

static int refuse_not_live(const struct process_target *target, struct error *err)
{
	const struct end_note note = end_note_read(&target->settings->paths, target->session);

	return error_set(err, ERROR_NOT_FOUND, "it is not live, so it has no process %u%s%s",
	                 target->id, *note.reason ? ": " : "", note.reason);
}

/* Returns 0 at the deadline. */
static int exchange(const struct process_target *target, const struct buffer *request,
                    uint64_t deadline_us, struct message *answer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_LINK struct daemon_link link = LINK_NONE;
	const struct daemon monitor =
		monitor_daemon(&arena, &target->settings->paths, session_id(target->session).text);
	struct pollfd watched[] = {
		{ 0 }, { target->streams.cancel_fd, target->streams.cancel_events, 0 }
	};

	if (daemon_connect(&monitor, &link, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? refuse_not_live(target, err) : -1;
	if (daemon_send(&link, MONITOR_PROCESS, request->data, request->size, err) < 0)
		return -1;

	int ready = daemon_poll(&link, watched, ARRAY_SIZE(watched), deadline_us, err);
	if (ready <= 0)
		return ready;
	if (!watched[0].revents)
		return error_set(err, ERROR_BUSY, "the wait was cancelled");
	if (channel_receive(link.fd, answer, err) == 0)
		return 1;
	return err->errnum == EPIPE || err->errnum == ECONNRESET ? refuse_not_live(target, err)
	                                                         : -1;
}

struct question {
	struct process_request request;
	const char *data;
	size_t size;
	uint64_t deadline_us; /* 0 is none */
};

/* `out` may be NULL. Returns 0 at the deadline. */
static int ask(const struct process_target *target, struct question question,
               struct message *answer, struct process_info *out, struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };

	question.request.version = protocol_version();
	question.request.id = target->id;
	question.request.foreign = target->foreign;
	buffer_add(&body, &question.request, sizeof(question.request));
	if (question.size)
		buffer_add(&body, question.data, question.size);

	int answered = exchange(target, &body, question.deadline_us ?: UINT64_MAX, answer, err);
	if (answered <= 0 || !out)
		return answered;
	if (answer->body.size < sizeof(*out))
		return error_set(err, ERROR_SYSTEM, "the session's monitor gave an unknown answer");
	memcpy(out, answer->body.data, sizeof(*out));
	return 1;
}

int processes_list(struct arena *arena, const struct process_target *target,
                   struct process_list *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	*out = (struct process_list){ 0 };
	if (ask(target, (struct question){ .request.action = PROCESS_LIST }, &answer, NULL, err) <
	    0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	BUFFER_FOR_EACH (struct process_info, info, &answer.body)
		*LIST_ADD(arena, out) = *info;
	return 0;
}

int processes_wait(const struct process_target *target, uint64_t timeout_ms,
                   struct process_info *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	const struct question wait = {
		.request.action = PROCESS_WAIT,
		.deadline_us = timeout_ms == LIMIT_NONE ? 0 : clock_now_us() + timeout_ms * 1000,
	};
	int answered = timeout_ms ? ask(target, wait, &answer, out, err) : 0;

	if (answered == 0)
		answered = ask(target, (struct question){ .request.action = PROCESS_STATUS },
		               &answer, out, err);
	return answered < 0 ? -1 : 0;
}

static int write_chunks(const struct streams *streams, const struct buffer *body, struct error *err)
{
	struct log_chunk chunk;

	for (size_t at = sizeof(struct process_info); at < body->size; at += chunk.size) {
		memcpy(&chunk, body->data + at, sizeof(chunk));
		at += sizeof(chunk);
		if (streams_write(streams, (int)chunk.stream, body->data + at, chunk.size) < 0)
			return error_errno(err, "write the log");
	}
	return 0;
}

int processes_read_log(const struct process_target *target, bool follow, struct log_cursor *cursor,
                       struct process_info *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct question read = { .request.action = follow ? PROCESS_FOLLOW : PROCESS_READ };

	do {
		read.request.offset = cursor->offset;
		if (ask(target, read, &answer, out, err) < 0 ||
		    write_chunks(&target->streams, &answer.body, err) < 0)
			return -1;
		cursor->dropped_bytes += out->log_start - MIN(cursor->offset, out->log_start);
		cursor->offset = out->log_end;
	} while (follow && out->running);
	return 0;
}

int processes_signal(const struct process_target *target, int signal, struct process_info *out,
                     struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	const struct question order = { .request = { .action = PROCESS_SIGNAL, .signal = signal } };

	return ask(target, order, &answer, out, err) < 0 ? -1 : 0;
}

int processes_send(const struct process_target *target, const struct process_input *input,
                   struct process_info *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct question piece = { .request = { .action = PROCESS_INPUT,
		                               .rows = input->rows,
		                               .columns = input->columns } };
	size_t sent = 0;

	do {
		piece.size = MIN(input->size - sent, INPUT_PIECE_BYTES);
		piece.data = piece.size ? input->data + sent : NULL;
		sent += piece.size;
		piece.request.end_input = input->end && sent == input->size;
		if (ask(target, piece, &answer, out, err) < 0)
			return -1;
	} while (sent < input->size);
	return 0;
}

static unsigned long parse_number(const char *text)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	return isdigit((unsigned char)*text) && !*end ? number : 0;
}

int processes_parse_id(const char *text, uint32_t *out, struct error *err)
{
	unsigned long id = parse_number(text);

	if (id == 0 || id >= UINT32_MAX)
		return error_set(
			err, ERROR_INVALID,
			"'%.64s' is not a process's id; give the number that its start returned",
			text);
	*out = (uint32_t)id;
	return 0;
}

int processes_parse_signal(const char *text, int *out, struct error *err)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;

	for (*out = 1; *out < NSIG; ++*out)
		if (parse_number(text) == (unsigned long)*out ||
		    (sigabbrev_np(*out) && strcasecmp(name, sigabbrev_np(*out)) == 0))
			return 0;
	return error_set(
		err, ERROR_INVALID,
		"there is no signal '%.64s'; give a name such as TERM or KILL, or a number", text);
}

void processes_emit(struct json_stream *json, const struct process_info *info,
                    enum notice_terms terms)
{
	struct buffer *text = &json->text;

	emit_integer(text, "id", info->id);
	emit_text(text, "kind", info->interpreter ? "interpreter" : "command");
	emit_text(text, "command", info->command);
	emit_bool(text, "tty", info->terminal);
	emit_integer(text, "startedAtMs", (int64_t)(info->started_us / 1000));
	emit_integer(text, "logBytes", (int64_t)info->log_end);
	emit_bool(text, "running", info->running);
	if (!info->running) {
		result_emit(json, &info->result, NULL, terms);
		return;
	}
	emit_text(text, "status", "running");
	emit_text(text, "exitCode", NULL);
	result_emit_notices(text, &info->result, terms);
}

void processes_emit_log(struct json_stream *json, const struct process_info *info,
                        const struct log_cursor *cursor, const struct buffer output[2],
                        enum notice_terms terms)
{
	processes_emit(json, info, terms);
	emit_integer(&json->text, "droppedBytes", (int64_t)cursor->dropped_bytes);
	if (!output)
		return;
	result_emit_output(json, &info->result, "stdout", "stdoutBase64", &output[0], "");
	result_emit_output(json, &info->result, "stderr", "stderrBase64", &output[1], "");
}

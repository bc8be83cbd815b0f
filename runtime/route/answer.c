/* answer.c - reading what a provider answers. Fields that it does not know are passed over. */
#include "route/answer.h"

#include <stdio.h>
#include <string.h>

#include "api/content.h"
#include "api/sibling.h"

/* The files of one transfer, with every byte escaped. */
enum { MAX_PENDING_BYTES = 7 * TRANSFER_MAX_BYTES };

static uint64_t amount_of(const json_t *object, const char *key, double scale)
{
	double amount = json_number_value(json_object_get(object, key)) * scale;

	return amount > 0 && amount < 0x1p63 ? (uint64_t)(amount + 0.5) : 0;
}

/* What is invalid in an answer is no fault of the request. */
static int fail_as_bad_answer(struct error *err)
{
	err->kind = ERROR_SYSTEM;
	err->errnum = EREMOTEIO;
	return error_wrap(err, "its answer");
}

static void read_limits(const json_t *limits, struct result *out)
{
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const json_t *limit = json_object_get(limits, limit_rows[i].field);
		out->limits.value[i] =
			amount_of(limit, "value", limit_rows[i].unit == UNIT_MILLICORES ? 1000 : 1);
		for (enum enforcer by = BY_NOTHING; by <= BY_SUPERVISOR; by++)
			if (strcmp(enforcer_name(by), member_text_of(limit, "by")) == 0)
				out->by[i] = by;
	}
}

static void read_denials(const json_t *denied, struct result *out)
{
	for (size_t i = 0; i < json_array_size(denied); i++) {
		const json_t *item = json_array_get(denied, i);
		struct denial denial = {
			.kind = strcmp(member_text_of(item, "kind"), "host") == 0 ? DENIED_HOST
			                                                          : DENIED_SYSCALL,
			.count = (uint32_t)amount_of(item, "count", 1),
		};
		snprintf(denial.name, sizeof(denial.name), "%s", member_text_of(item, "name"));
		snprintf(denial.allow, sizeof(denial.allow), "%s", member_text_of(item, "allow"));
		result_deny(out, &denial);
	}
}

/* The provider's remedy is cut off, since the front end here words its own. */
static void read_notices(const json_t *notices, struct notices *out)
{
	for (size_t i = 0; i < json_array_size(notices); i++) {
		const json_t *item = json_array_get(notices, i);
		const char *message = member_text_of(item, "message");
		const char *remedy = strstr(message, NOTICE_REMEDY_START);
		int limit = remedy ? limit_find(member_text_of(item, "limit")) : NOTICE_NO_LIMIT;
		size_t size = limit >= 0 ? (size_t)(remedy - message) : strlen(message);

		for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++)
			if (strcmp(notice_kind_name(kind), member_text_of(item, "kind")) == 0)
				notices_add(out, kind, limit, "%.*s", (int)size, message);
	}
}

static enum status status_of(const json_t *object, int exit_code)
{
	for (enum status status = STATUS_SIGNAL; status < STATUS_COUNT; status++)
		if (strcmp(status_name(status), member_text_of(object, "status")) == 0)
			return status;
	return exit_code ? STATUS_EXIT : STATUS_OK;
}

static void read_compile(const json_t *object, struct result *out)
{
	const json_t *text = json_object_get(object, "stderr");
	struct compile_result *compile = &out->compile;

	compile->ran = json_is_object(object);
	compile->exit_code = (int)(amount_of(object, "exitCode", 1) & 255);
	compile->status = status_of(object, compile->exit_code);
	compile->duration_us = amount_of(object, "durationMs", 1000);
	result_set_compiler_output(out, json_string_value(text), json_string_length(text));
}

static int read_verdict(const json_t *object, struct result *out, struct error *err)
{
	const json_t *code = json_object_get(object, "exitCode");

	if (!json_is_integer(code))
		return error_set(err, ERROR_SYSTEM, "it has no exitCode");
	/* An exit code such as 256 must not become success here. */
	json_int_t number = json_integer_value(code);
	out->exit_code = number >= 0 && number <= 255 ? (int)number : 255;
	out->status = status_of(object, out->exit_code);
	out->signal = (int)(amount_of(object, "signal", 1) & 127);
	out->truncated = json_is_true(json_object_get(object, "truncated"));
	out->duration_us = amount_of(object, "durationMs", 1000);
	out->cpu_us = amount_of(object, "cpuMs", 1000);
	out->peak_memory_bytes = amount_of(object, "peakMemoryBytes", 1);
	read_compile(json_object_get(object, "compile"), out);
	read_limits(json_object_get(object, "limits"), out);
	read_denials(json_object_get(object, "denied"), out);
	read_notices(json_object_get(object, "notices"), &out->notices);
	return 0;
}

static int read_files(const json_t *object, struct transfer *transfer, struct error *err)
{
	json_t *files = json_object_get(object, "files");

	if (!files || !transfer->wanted.count)
		return 0;
	if (content_read_collected(transfer->arena, files, &transfer->out, err) < 0)
		return error_wrap(err, "files");
	transfer->truncated = json_is_true(json_object_get(object, "filesTruncated"));
	for (size_t i = 0; i < transfer->out.count; i++) { /* they outlast the document */
		struct file_entry *file = &transfer->out.items[i];
		if (file->data)
			file->data = arena_copy(transfer->arena, file->data, (size_t)file->size);
		if (file->omitted)
			file->omitted = arena_text(transfer->arena, file->omitted);
	}
	return 0;
}

static int pass_output(struct answer *answer, int stream, const json_t *text, const json_t *exact,
                       struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *data = json_string_value(text);
	size_t size = json_string_length(text);

	if (json_is_string(exact) &&
	    content_decode_base64(&arena, json_string_value(exact), &data, &size, err) < 0)
		return fail_as_bad_answer(err);
	if (size > answer->output_left) {
		result_end_by(&answer->result, STATUS_OUTPUT);
		answer->result.truncated = answer->complete = true;
		size = (size_t)answer->output_left;
	}
	answer->output_left -= size;
	return size ? answer->sink(answer->context, stream, data, size, err) : 0;
}

static int take_event(struct answer *answer, const char *line, size_t size, struct error *err)
{
	json_auto_t *event = document_parse(line, size, err);
	const char *type = member_text_of(event, "type");

	if (!event)
		return fail_as_bad_answer(err);
	if (strcmp(type, "stdout") == 0 || strcmp(type, "stderr") == 0)
		return pass_output(answer, strcmp(type, "stderr") == 0,
		                   json_object_get(event, "text"), json_object_get(event, "base64"),
		                   err);
	if (sibling_read_error(event, err))
		return -1;
	if (strcmp(type, "result") != 0)
		return 0;
	if (read_verdict(event, &answer->result, err) < 0 ||
	    read_files(event, answer->transfer, err) < 0)
		return fail_as_bad_answer(err);
	answer->complete = true;
	return 0;
}

int answer_collect(void *context, const char *data, size_t size, struct error *err)
{
	struct answer *answer = context;

	if (answer->pending.size + size > MAX_PENDING_BYTES) {
		error_set(err, ERROR_SYSTEM, "it is longer than %dM", MAX_PENDING_BYTES >> 20);
		return fail_as_bad_answer(err);
	}
	buffer_add(&answer->pending, data, size);
	return 0;
}

int answer_take_events(void *context, const char *data, size_t size, struct error *err)
{
	struct answer *answer = context;

	for (const char *end; (end = memchr(data, '\n', size)); data = end + 1) {
		size_t length = (size_t)(end - data);
		if (answer_collect(answer, data, length, err) < 0 ||
		    take_event(answer, answer->pending.data, answer->pending.size, err) < 0)
			return -1;
		if (answer->complete)
			return error_set(err, ERROR_SYSTEM, "the answer is complete");
		answer->pending.size = 0;
		size -= length + 1;
	}
	return answer_collect(answer, data, size, err);
}

int answer_finish_exec(struct answer *answer, struct error *err)
{
	json_auto_t *reply = document_parse(answer->pending.data, answer->pending.size, err);

	if (!reply || read_verdict(reply, &answer->result, err) < 0)
		return fail_as_bad_answer(err);
	answer->complete = true;
	return pass_output(answer, 0, json_object_get(reply, "aggregatedOutput"),
	                   json_object_get(reply, "aggregatedOutputBase64"), err);
}

/* fusion_json.c - the JSON of SandboxFusion's /run_code. */
#include "api/fusion_json.h"

#include <signal.h>
#include <string.h>

#include "api/call_json.h"
#include "api/content.h"

#define CALL(member) offsetof(struct call, member)

enum { DEFAULT_TIMEOUT_MS = 10000 };

static int read_seconds(struct arena *arena, json_t *value, void *field, struct error *err)
{
	if (call_read_seconds(arena, value, field, err) < 0)
		return -1;
	return *(uint64_t *)field ? 0 : error_set(err, ERROR_INVALID, "must be above 0 seconds");
}

static int read_memory(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena;
	if (json_is_number(value) && json_number_value(value) <= 0)
		return 0;
	return call_read_limit(value, LIMIT_MEMORY, field, err);
}

static int read_files(struct arena *arena, json_t *value, void *field, struct error *err)
{
	json_auto_t *contents = json_object();
	const char *path;
	json_t *base64;

	if (!json_is_object(value))
		return document_mismatch(value, "an object of base64 by path", err);
	json_object_foreach (value, path, base64)
		if (!json_is_null(base64))
			json_object_set_new(contents, path, json_pack("{sO}", "base64", base64));
	return content_read_files(arena, contents, field, err);
}

int fusion_read(struct arena *arena, json_t *object, struct fusion_call *out, struct error *err)
{
	static const struct member members[] = {
		{ "language", member_text, NULL, CALL(request.language) },
		{ "code", call_read_code, NULL, CALL(request) },
		{ "stdin", call_read_input, NULL, 0 },
		{ "compile_timeout", read_seconds, NULL,
		  CALL(defaults.value[LIMIT_COMPILE_TIMEOUT]) },
		{ "run_timeout", read_seconds, NULL, CALL(defaults.value[LIMIT_TIMEOUT]) },
		{ "memory_limit_MB", read_memory, NULL, CALL(defaults.value[LIMIT_MEMORY]) },
		{ "files", read_files, NULL, CALL(transfer.in) },
		{ "fetch_files", call_read_wanted, NULL, CALL(transfer.wanted) },
		{ 0 },
	};
	json_auto_t *rest = json_copy(object);
	json_t *fetched = json_object_get(object, "fetch_files");
	struct call *call = out->call;

	call->transfer.arena = arena;
	call->defaults.value[LIMIT_TIMEOUT] = DEFAULT_TIMEOUT_MS;
	call->defaults.value[LIMIT_COMPILE_TIMEOUT] = DEFAULT_TIMEOUT_MS;
	/* Its clients send fields that no version of it reads. */
	if (document_take(arena, rest, members, call, err) < 0)
		return -1;
	if (!call->request.language || !call->request.code)
		return error_set(err, ERROR_INVALID, "give language and code");
	/* The tests of its data sets are assertions, which Java skips unless it is asked. */
	if (strcasecmp(call->request.language, "java") == 0)
		strings_add(arena, &call->request.env, "JAVA_OPTS=-ea");
	return json_is_array(fetched) ? member_texts(arena, fetched, &out->fetched, err) : 0;
}

/* What compile_result and run_result have besides the output. */
static void open_step(struct buffer *out, const char *key, enum status status, int exit_code,
                      uint64_t duration_us)
{
	bool timed_out = status == STATUS_TIMEOUT || status == STATUS_CPU_TIME;

	emit_open(out, key, '{');
	emit_text(out, "status", timed_out ? "TimeLimitExceeded" : "Finished");
	emit_thousandths(out, "execution_time", (duration_us + 999) / 1000);
	if (timed_out)
		emit_text(out, "return_code", NULL);
	else if (status == STATUS_OK || status == STATUS_EXIT)
		emit_integer(out, "return_code", exit_code);
	else
		emit_integer(out, "return_code",
		             status == STATUS_SIGNAL ? 128 - exit_code : -SIGKILL);
}

static void emit_compile_step(struct buffer *out, const struct compile_result *compile)
{
	if (!compile->ran) {
		emit_text(out, "compile_result", NULL);
		return;
	}
	open_step(out, "compile_result", compile->status, compile->exit_code, compile->duration_us);
	emit_text(out, "stdout", "");
	emit_bytes(out, "stderr", compile->output, compile->output_size);
	emit_close(out, '}');
}

static void emit_run_step(struct json_stream *out, const struct result *result,
                          const struct buffer output[2])
{
	if (result->status == STATUS_COMPILE_ERROR) {
		emit_text(&out->text, "run_result", NULL);
		return;
	}
	open_step(&out->text, "run_result", result->status, result->exit_code, result->duration_us);
	json_stream_add_text(out, "stdout", output[0].data, output[0].size, "");
	json_stream_add_text(out, "stderr", output[1].data, output[1].size, "");
	emit_close(&out->text, '}');
}

/* A file that is missing is left out. One that cannot be sent is named in `message`. */
static void emit_files(struct json_stream *out, const struct fusion_call *fusion,
                       struct buffer *message)
{
	const struct transfer *transfer = &fusion->call->transfer;

	emit_open(&out->text, "files", '{');
	for (size_t i = 0; i < transfer->out.count; i++) {
		const struct file_entry *file = &transfer->out.items[i];
		size_t asked = 0;

		while (asked < transfer->wanted.count &&
		       strcmp(transfer->wanted.items[asked], file->path) != 0)
			asked++;
		if (asked == transfer->wanted.count || file->type != FILE_ENTRY_FILE)
			continue;
		if (file->data)
			json_stream_add_base64(out, fusion->fetched.items[asked], file->data,
			                       (size_t)file->size);
		else
			buffer_format(message, "tuckbox: %s is left out: %s\n", file->path,
			              file->omitted ?: "it was not read");
	}
	emit_close(&out->text, '}');
}

static void close_reply(struct buffer *out, const char *status, const char *message)
{
	emit_text(out, "status", status);
	emit_text(out, "message", message ?: "");
	emit_text(out, "executor_pod_name", NULL);
	emit_close(out, '}');
}

void fusion_emit_result(struct json_stream *out, const struct fusion_call *fusion,
                        const struct result *result, const struct buffer output[2])
{
	AUTO_BUFFER struct buffer message = { 0 };
	int limit = result_limit(result);

	if (limit >= 0)
		buffer_format(&message, "tuckbox: the run was ended at its %s limit of %s\n",
		              limit_rows[limit].option,
		              limit_format(limit, result->limits.value[limit]).text);
	result_add_notice_lines(&message, result, TERMS_JSON);
	emit_open(&out->text, NULL, '{');
	emit_compile_step(&out->text, &result->compile);
	emit_run_step(out, result, output);
	emit_files(out, fusion, &message);
	close_reply(&out->text, result->status == STATUS_OK ? "Success" : "Failed", message.data);
}

void fusion_emit_failure(struct buffer *out, const struct error *failure)
{
	emit_open(out, NULL, '{');
	emit_text(out, "compile_result", NULL);
	emit_open(out, "run_result", '{');
	emit_text(out, "status", "Error");
	emit_text(out, "execution_time", NULL);
	emit_text(out, "return_code", NULL);
	emit_text(out, "stdout", "");
	emit_text(out, "stderr", failure->text);
	emit_close(out, '}');
	emit_open(out, "files", '{');
	emit_close(out, '}');
	close_reply(out, "SandboxError", failure->text);
}

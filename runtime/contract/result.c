/* result.c - verdicts, and their JSON form. */
#include "contract/result.h"

#include <string.h>

static const struct {
	const char *name;
	int exit_code, limit;
} statuses[STATUS_COUNT] = {
	[STATUS_OK] = { "ok", 0, -1 },
	[STATUS_EXIT] = { "exit", 0, -1 },
	[STATUS_SIGNAL] = { "signal", 0, -1 },
	[STATUS_TIMEOUT] = { "timeout", 124, LIMIT_TIMEOUT },
	[STATUS_CPU_TIME] = { "cpu_time", 124, LIMIT_CPU_TIME },
	[STATUS_MEMORY] = { "memory", 137, LIMIT_MEMORY },
	[STATUS_OUTPUT] = { "output", 137, LIMIT_OUTPUT },
	[STATUS_DISK] = { "disk", 137, LIMIT_DISK },
	[STATUS_CANCELLED] = { "cancelled", 137, -1 },
	[STATUS_COMPILE_ERROR] = { "compile_error", 1, -1 },
};

const char *status_name(enum status status)
{
	return statuses[status].name;
}

const char *enforcer_name(enum enforcer enforcer)
{
	static const char *const names[] = {
		[BY_NOTHING] = "nothing", [BY_CGROUP] = "cgroup", [BY_WATCHDOG] = "watchdog",
		[BY_RLIMIT] = "rlimit",   [BY_TMPFS] = "tmpfs",   [BY_SUPERVISOR] = "supervisor",
	};

	return names[enforcer];
}

void result_end_by(struct result *result, enum status status)
{
	result->status = status;
	result->exit_code = statuses[status].exit_code;
	result->signal = 0;
}

int result_limit(const struct result *result)
{
	return statuses[result->status].limit;
}

void result_set_compiler_output(struct result *result, const char *data, size_t size)
{
	static const char cut[] = "\n[the rest is left out]\n";
	struct compile_result *compile = &result->compile;
	bool fits = size <= sizeof(compile->output);
	size_t kept = fits ? size : utf8_whole_size(data, sizeof(compile->output) - sizeof(cut));

	if (kept)
		memcpy(compile->output, data, kept);
	if (!fits)
		memcpy(compile->output + kept, cut, sizeof(cut));
	compile->output_size = (uint32_t)(fits ? kept : kept + strlen(cut));
}

void result_deny(struct result *result, const struct denial *denial)
{
	for (uint32_t i = 0; i < result->denial_count; i++) {
		struct denial *known = &result->denials[i];
		if (known->kind == denial->kind && strcmp(known->name, denial->name) == 0 &&
		    strcmp(known->allow, denial->allow) == 0) {
			known->count += denial->count;
			return;
		}
	}
	if (result->denial_count < RESULT_MAX_DENIALS)
		result->denials[result->denial_count++] = *denial;
}

void result_emit_output(struct json_stream *json, const struct result *result, const char *key,
                        const char *exact_key, const struct buffer *output, const char *suffix)
{
	size_t size =
		result->truncated ? utf8_whole_size(output->data, output->size) : output->size;

	json_stream_add_text(json, key, output->data, size, suffix);
	if (*suffix || !utf8_is_valid(output->data, output->size))
		json_stream_add_base64(json, exact_key, output->data, output->size);
}

static void emit_limits(struct buffer *json, const struct result *result)
{
	emit_open(json, "limits", '{');
	for (int i = 0; i < LIMIT_COUNT; i++) {
		if (result->by[i] == BY_NOTHING)
			continue;
		emit_open(json, limit_rows[i].field, '{');
		if (limit_rows[i].unit == UNIT_MILLICORES)
			emit_thousandths(json, "value", result->limits.value[i]);
		else
			emit_integer(json, "value", (int64_t)result->limits.value[i]);
		emit_text(json, "by", enforcer_name(result->by[i]));
		emit_close(json, '}');
	}
	emit_close(json, '}');
}

static void emit_denials(struct buffer *json, const struct result *result)
{
	emit_open(json, "denied", '[');
	for (uint32_t i = 0; i < result->denial_count; i++) {
		const struct denial *denial = &result->denials[i];
		emit_open(json, NULL, '{');
		emit_text(json, "kind", denial->kind == DENIED_HOST ? "host" : "syscall");
		emit_text(json, "name", denial->name);
		emit_integer(json, "count", denial->count);
		emit_text(json, "allow", denial->allow);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

void result_emit_notices(struct buffer *json, const struct result *result, enum notice_terms terms)
{
	emit_open(json, "notices", '[');
	for (uint32_t i = 0; i < result->notices.count; i++) {
		const struct notice *notice = &result->notices.items[i];
		emit_open(json, NULL, '{');
		emit_text(json, "kind", notice_kind_name(notice->kind));
		emit_text(json, "message", notice_message(notice, &result->limits, terms).text);
		if (notice->limit != NOTICE_NO_LIMIT)
			emit_text(json, "limit", limit_rows[notice->limit].field);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void emit_compile(struct buffer *json, const struct compile_result *compile)
{
	emit_open(json, "compile", '{');
	emit_text(json, "status", status_name(compile->status));
	emit_integer(json, "exitCode", compile->exit_code);
	emit_bytes(json, "stderr", compile->output, compile->output_size);
	emit_thousandths(json, "durationMs", compile->duration_us);
	emit_close(json, '}');
}

void result_emit(struct json_stream *stream, const struct result *result,
                 const struct buffer output[2], enum notice_terms terms)
{
	struct buffer *json = &stream->text;

	emit_text(json, "status", status_name(result->status));
	emit_integer(json, "exitCode", result->exit_code);
	if (result->signal)
		emit_integer(json, "signal", result->signal);
	else
		emit_text(json, "signal", NULL);
	emit_bool(json, "timedOut",
	          result->status == STATUS_TIMEOUT || result->status == STATUS_CPU_TIME);
	emit_bool(json, "truncated", result->truncated);
	if (output) {
		result_emit_output(stream, result, "stdout", "stdoutBase64", &output[0], "");
		result_emit_output(stream, result, "stderr", "stderrBase64", &output[1], "");
	}
	emit_thousandths(json, "durationMs", result->duration_us);
	emit_thousandths(json, "cpuMs", result->cpu_us);
	emit_integer(json, "peakMemoryBytes", (int64_t)result->peak_memory_bytes);
	if (result->compile.ran)
		emit_compile(json, &result->compile);
	emit_limits(json, result);
	emit_denials(json, result);
	result_emit_notices(json, result, terms);
	emit_text(json, "executedOn", *result->provider ? result->provider : "local");
}

void result_add_notice_lines(struct buffer *text, const struct result *result,
                             enum notice_terms terms)
{
	for (uint32_t i = 0; i < result->notices.count; i++)
		buffer_format(
			text, "%stuckbox: %s\n",
			text->size && text->data[text->size - 1] != '\n' ? "\n" : "",
			notice_message(&result->notices.items[i], &result->limits, terms).text);
}

void result_emit_error(struct buffer *json, const struct error *err)
{
	emit_open(json, NULL, '{');
	emit_open(json, "error", '{');
	emit_text(json, "kind", error_kind_name(err->kind));
	emit_text(json, "message", err->text);
	emit_close(json, '}');
	emit_close(json, '}');
}

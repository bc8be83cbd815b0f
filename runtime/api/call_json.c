/* call_json.c - the JSON form of a call. One table both reads and writes it. */
#include "api/call_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/content.h"
#include "base/json.h"

#define CALL(member) offsetof(struct call, member)
#define REQUEST(member) offsetof(struct request, member)

enum { MAX_PATTERNS = 256, MAX_VARIABLES = 4096 };

int call_read_code(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct request *request = field;

	return content_read(arena, value, &request->code, &request->code_size, err);
}

static void write_code(struct buffer *out, const char *name, const void *field)
{
	const struct request *request = field;

	if (request->code)
		content_write(out, name, request->code, request->code_size);
}

int call_read_input(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct call *call = field;

	return content_read(arena, value, &call->input, &call->input_size, err);
}

static void write_input(struct buffer *out, const char *name, const void *field)
{
	const struct call *call = field;

	if (call->input_size)
		content_write(out, name, call->input, call->input_size);
}

/* The same words are "args" after code, and the "command" where there is none. */
static void write_words(struct buffer *out, const char *name, const void *field)
{
	const struct call *call = (const void *)((const char *)field - CALL(request.args));

	if (strcmp(name, call->request.code ? "args" : "command") == 0)
		member_write_texts(out, name, field);
}

/* Every variable gets its value here, since a bare name would take the server's own. */
static int read_env(struct arena *arena, json_t *value, void *field, struct error *err)
{
	const char *name, *text;
	json_t *item;

	if (!json_is_object(value))
		return document_mismatch(value, "an object of values by name", err);
	if (json_object_size(value) > MAX_VARIABLES)
		return error_set(err, ERROR_INVALID, "more than %d variables", MAX_VARIABLES);
	json_object_foreach (value, name, item) {
		if (!*name || strchr(name, '='))
			return error_set(err, ERROR_INVALID, "a name may not be empty or hold =");
		if (member_text(arena, item, &text, err) < 0)
			return error_wrap(err, "%.64s", name);
		strings_add(arena, field, arena_format(arena, "%s=%s", name, text));
	}
	return 0;
}

static void write_env(struct buffer *out, const char *name, const void *field)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct strings *env = field;

	emit_open(out, name, '{');
	for (size_t i = 0; i < env->count; i++) {
		char *value = arena_text(&arena, env->items[i]);
		const char *variable = strsep(&value, "=");
		emit_text(out, variable, value);
	}
	emit_close(out, '}');
}

int call_read_limit(json_t *value, enum limit limit, uint64_t *out, struct error *err)
{
	const char *text;
	char number[400];

	if (json_is_string(value))
		return member_text(NULL, value, &text, err) < 0
		               ? -1
		               : limit_parse(limit, text, out, err);
	if (!json_is_number(value))
		return document_mismatch(value, "a number or a string", err);
	snprintf(number, sizeof(number), "%.15g", json_number_value(value));
	return limit_parse(limit, number, out, err);
}

static int read_limits(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct member members[LIMIT_COUNT + 1] = { 0 };
	json_t *values[LIMIT_COUNT] = { 0 };
	struct limits *limits = field;

	for (size_t i = 0; i < LIMIT_COUNT; i++)
		members[i] = (struct member){ limit_rows[i].field, member_any, NULL,
			                      i * sizeof(json_t *) };
	if (document_read(arena, value, members, values, err) < 0)
		return -1;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (values[i] && call_read_limit(values[i], i, &limits->value[i], err) < 0)
			return error_wrap(err, "%s", limit_rows[i].field);
	return 0;
}

static void write_limits(struct buffer *out, const char *name, const void *field)
{
	const struct limits *limits = field;
	char text[32];

	emit_open(out, name, '{');
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const struct limit_row *row = &limit_rows[i];
		uint64_t value = limits->value[i];
		snprintf(text, sizeof(text), "%" PRIu64 "%s", value,
		         row->unit == UNIT_MS      ? "ms"
		         : row->unit == UNIT_BYTES ? "B"
		                                   : "");
		if (value == LIMIT_NONE)
			emit_text(out, row->field, "none");
		else if (value && row->unit == UNIT_MILLICORES)
			emit_thousandths(out, row->field, value);
		else if (value)
			emit_text(out, row->field, text);
	}
	emit_close(out, '}');
}

void call_emit_limits(struct buffer *out, const struct limits *limits)
{
	emit_open(out, "limits", '{');
	for (int i = 0; i < LIMIT_COUNT; i++) {
		if (!limit_in_force(limits->value[i]))
			continue;
		emit_open(out, limit_rows[i].field, '{');
		if (limit_rows[i].unit == UNIT_MILLICORES)
			emit_thousandths(out, "value", limits->value[i]);
		else
			emit_integer(out, "value", (int64_t)limits->value[i]);
		emit_close(out, '}');
	}
	emit_close(out, '}');
}

int call_read_seconds(struct arena *arena, json_t *value, void *field, struct error *err)
{
	double seconds = json_number_value(value);

	(void)arena;
	if (!json_is_number(value))
		return document_mismatch(value, "a number of seconds", err);
	if (seconds < 0 || seconds > 1e9)
		return error_set(err, ERROR_INVALID, "must be from 0 to a billion seconds");
	*(uint64_t *)field = (uint64_t)(seconds * 1000 + 0.5);
	return 0;
}

/* A hint gives way to "net", whichever comes first. */
static int read_network_access(struct arena *arena, json_t *value, void *field, struct error *err)
{
	const char **net = field;
	bool wanted;

	if (member_bool(arena, value, &wanted, err) < 0)
		return -1;
	if (wanted && !*net)
		*net = CALL_ANY_NETWORK;
	return 0;
}

static int read_hints(struct arena *arena, json_t *value, void *field, struct error *err)
{
	static const struct member members[] = {
		{ "durationS", call_read_seconds, NULL, REQUEST(duration_ms) },
		{ "needsGpu", member_bool, NULL, REQUEST(needs_gpu) },
		{ "networkAccess", read_network_access, NULL, REQUEST(net) },
		{ 0 },
	};

	return document_read(arena, value, members, field, err);
}

void call_write_hints(struct buffer *out, const char *name, const void *field)
{
	const struct request *request = field;

	emit_open(out, name, '{');
	if (request->duration_ms)
		emit_thousandths(out, "durationS", request->duration_ms);
	member_write_bool(out, "needsGpu", &request->needs_gpu);
	emit_close(out, '}');
}

int call_read_wanted(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct strings *wanted = field;

	if (json_array_size(value) > MAX_PATTERNS)
		return error_set(err, ERROR_INVALID, "more than %d entries; name their directory",
		                 MAX_PATTERNS);
	if (member_texts(arena, value, field, err) < 0)
		return -1;
	for (size_t i = 0; i < wanted->count; i++)
		if (transfer_path(arena, wanted->items[i], &wanted->items[i], err) < 0)
			return -1;
	return 0;
}

static const struct member call_members[] = {
	{ "language", member_text, member_write_text, CALL(request.language) },
	{ "code", call_read_code, write_code, CALL(request) },
	{ "fileName", member_text, member_write_text, CALL(request.file_name) },
	{ "args", member_texts, write_words, CALL(request.args) },
	{ "image", member_text, member_write_text, CALL(request.image) },
	{ "command", member_texts, write_words, CALL(request.args) },
	{ "stdin", call_read_input, write_input, 0 },
	{ "env", read_env, write_env, CALL(request.env) },
	{ "packages", member_texts, member_write_texts, CALL(request.packages) },
	{ "workdir", member_text, member_write_text, CALL(request.workdir) },
	{ "writable", member_bool, member_write_bool, CALL(request.writable) },
	{ "profile", member_text, member_write_text, CALL(request.profile) },
	{ "net", member_text, member_write_text, CALL(request.net) },
	{ "limits", read_limits, write_limits, CALL(request.limits) },
	{ "defaultLimits", read_limits, write_limits, CALL(defaults) },
	{ "tenant", member_text, member_write_text, CALL(request.tenant) },
	{ "session", member_text, member_write_text, CALL(request.session) },
	{ "lifecycle", member_text, member_write_text, CALL(request.lifecycle) },
	{ "discardChanges", member_bool, member_write_bool, CALL(request.discard_changes) },
	{ "filesIn", content_read_files, content_write_files, CALL(transfer.in) },
	{ "filesOut", call_read_wanted, member_write_texts, CALL(transfer.wanted) },
	{ "onlyChanged", member_bool, member_write_bool, CALL(transfer.only_changed) },
	{ "onlyNames", member_bool, member_write_bool, CALL(transfer.only_names) },
	{ "maxDepth", member_count, member_write_count, CALL(transfer.max_depth) },
	{ "mergeOutput", member_bool, member_write_bool, CALL(request.merge_output) },
	{ "stream", member_bool, member_write_bool, CALL(stream) },
	{ "hints", read_hints, call_write_hints, CALL(request) },
	{ "hops", member_count, member_write_count, CALL(request.hops) },
	{ 0 },
};

static int check_program(const struct request *request, json_t *object, struct error *err)
{
	bool has_command = json_array_size(json_object_get(object, "command"));

	if (request->code && has_command)
		return error_set(err, ERROR_INVALID, "give code or command, not both");
	if (request->code && !request->language && !request->file_name)
		return error_set(err, ERROR_INVALID, "give the language of the code");
	if (!request->code && json_array_size(json_object_get(object, "args")))
		return error_set(err, ERROR_INVALID, "put a command's arguments in command");
	return 0;
}

int call_read_fields(struct arena *arena, json_t *object, struct call *out, struct error *err)
{
	out->transfer.arena = arena;
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		if (json_object_get(object, limit_rows[i].field))
			return error_set(err, ERROR_INVALID,
			                 "unknown field '%s'; it belongs in limits",
			                 limit_rows[i].field);
	if (document_read(arena, object, call_members, out, err) < 0)
		return -1;
	return check_program(&out->request, object, err);
}

int call_read(struct arena *arena, json_t *object, struct call *out, struct error *err)
{
	const struct request *request = &out->request;

	if (call_read_fields(arena, object, out, err) < 0)
		return -1;
	/* A session that is open knows its image. */
	const bool has_image = request->image || (request->session && request->args.count);
	if (!request->code && (!has_image || request->language))
		return error_set(err, ERROR_INVALID,
		                 "give language and code, or image and command");
	return 0;
}

static bool is_text(const char *text)
{
	return !text || content_is_text(text, strlen(text));
}

static bool all_are_text(const struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (!is_text(list->items[i]))
			return false;
	return true;
}

int call_write(struct buffer *out, const struct call *call, struct error *err)
{
	const struct request *request = &call->request;
	bool whole = all_are_text(&request->args) && all_are_text(&request->env) &&
	             is_text(request->session) && is_text(request->tenant) &&
	             is_text(request->workdir);

	for (size_t i = 0; i < call->transfer.in.count; i++)
		whole &= is_text(call->transfer.in.items[i].path);
	if (!whole)
		return error_set(
			err, ERROR_INVALID,
			"an argument, a variable or a name is not UTF-8, so it cannot be sent");
	emit_open(out, NULL, '{');
	document_write(out, call_members, call);
	emit_close(out, '}');
	return 0;
}

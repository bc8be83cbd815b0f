/* exec_json.c - a call in the form of /api/v1/sandbox/exec. */
#include "api/exec_json.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "api/call_json.h"
#include "api/content.h"
#include "base/json.h"

struct exec {
	const char *tenant, *thread;
	json_t *command, *cmd, *policy;
	json_t *shared; /* what means the same as in a run */
};

static const struct member exec_members[] = {
	{ "tenantId", member_text, NULL, offsetof(struct exec, tenant) },
	{ "threadId", member_text, NULL, offsetof(struct exec, thread) },
	{ "command", member_any, NULL, offsetof(struct exec, command) },
	{ "cmd", member_any, NULL, offsetof(struct exec, cmd) },
	{ "capabilityPolicy", member_any, NULL, offsetof(struct exec, policy) },
#define SHARED(name)                                                                               \
	{                                                                                          \
		name, member_any, NULL, offsetof(struct exec, shared)                              \
	}
	SHARED("filesIn"),
	SHARED("filesOut"),
	SHARED("hints"),
	SHARED("stdin"),
	SHARED("env"),
	SHARED("image"),
	SHARED("packages"),
	SHARED("limits"),
	{ 0 },
};

static int read_kind(const json_t *policy, struct request *request, struct error *err)
{
	json_t *value = json_object_get(policy, "kind");
	const char *kind = "external_sandbox";

	if (value && !json_is_null(value) && member_text(NULL, value, &kind, err) < 0)
		return error_wrap(err, "kind");
	if (strcmp(kind, "danger_full_access") == 0)
		return error_set(err, ERROR_REFUSED, "danger_full_access is never granted");
	request->discard_changes = strcmp(kind, "read_only") == 0;
	if (!request->discard_changes && strcmp(kind, "external_sandbox") != 0 &&
	    strcmp(kind, "workspace_write") != 0)
		return error_set(
			err, ERROR_INVALID,
			"the kind '%.64s' is not external_sandbox, workspace_write or read_only",
			kind);
	return 0;
}

/* A no in either spelling holds against a yes in the other, and against a hint. The policy's
 * other fields, such as writable roots, only ever grant more, and are not granted. */
static int read_policy(json_t *policy, struct request *request, struct error *err)
{
	static const char *const spellings[] = { "network_access", "networkAccess" };

	if (!json_is_object(policy))
		return document_mismatch(policy, "an object", err);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		json_t *value = json_object_get(policy, spellings[i]);
		bool wanted;
		if (!value || json_is_null(value))
			continue;
		if (member_bool(NULL, value, &wanted, err) < 0)
			return error_wrap(err, "%s", spellings[i]);
		request->net = wanted ? request->net ?: CALL_ANY_NETWORK : "none";
	}
	return read_kind(policy, request, err);
}

static int read_command(const struct exec *exec, struct request *request, struct error *err)
{
	if (exec->command && exec->cmd && !json_equal(exec->command, exec->cmd))
		return error_set(err, ERROR_INVALID, "give command or cmd, not both");
	if (member_text(NULL, exec->command ?: exec->cmd, &request->code, err) < 0)
		return error_wrap(err, "command");
	if (!request->code[strspn(request->code, " \t\r\n")])
		return error_set(err, ERROR_INVALID, "the command is blank");
	request->code_size = strlen(request->code);
	request->language = "bash";
	request->merge_output = true;
	return 0;
}

int exec_read(struct arena *arena, json_t *object, const char *tenant, struct call *out,
              struct error *err)
{
	struct exec exec = { .tenant = tenant, .thread = "local" };
	json_auto_t *shared = json_object();

	if (document_read(arena, object, exec_members, &exec, err) < 0 ||
	    read_command(&exec, &out->request, err) < 0)
		return -1;
	out->request.tenant = exec.tenant;
	out->request.session = exec.thread;
	for (const struct member *member = exec_members; member->name; member++)
		if (member->offset == offsetof(struct exec, shared))
			json_object_set(shared, member->name,
			                json_object_get(object, member->name));
	if (call_read(arena, shared, out, err) < 0)
		return -1;
	if (exec.policy && read_policy(exec.policy, &out->request, err) < 0)
		return error_wrap(err, "capabilityPolicy");
	return 0;
}

static bool is_shell(const char *language)
{
	return language && (strcasecmp(language, "bash") == 0 || strcasecmp(language, "sh") == 0);
}

static bool is_plain_file(const struct file_entry *file)
{
	return file->type == FILE_ENTRY_DIRECTORY ||
	       (file->type == FILE_ENTRY_FILE && content_is_text(file->data, (size_t)file->size) &&
	        content_is_text(file->path, strlen(file->path)));
}

/* The name of the first thing in the call that the API has no field for, or NULL. */
static const char *find_unsupported(const struct call *call)
{
	const struct request *request = &call->request;

	for (int i = 0; i < LIMIT_COUNT; i++)
		if (request->limits.value[i] && i != LIMIT_TIMEOUT && i != LIMIT_OUTPUT)
			return "a limit other than timeout and output";
	for (size_t i = 0; i < call->transfer.in.count; i++)
		if (!is_plain_file(&call->transfer.in.items[i]))
			return "a file that is not text";
	if (request->code && (!is_shell(request->language) || request->args.count ||
	                      !content_is_text(request->code, request->code_size)))
		return "code other than a shell command";
	if (call->input_size || request->env.count || request->packages.count)
		return "stdin, variables or packages";
	if (request->workdir || request->profile || strchr(request->net, ':'))
		return "a working directory, a profile or a list of hosts";
	return call->transfer.wanted.count && !call->transfer.only_changed ? "files out" : NULL;
}

static void emit_command(struct buffer *out, const struct request *request)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_add(&line, request->code, request->code_size);
	for (size_t i = 0; i < request->args.count; i++) {
		buffer_add_text(&line, i ? " '" : "'");
		for (const char *at = request->args.items[i]; *at; at++)
			buffer_add(&line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
		buffer_add_text(&line, "'");
	}
	emit_text(out, "command", line.data);
}

/* A run with no session must see no files of another, so it gets a thread of its own. */
static int emit_thread(struct buffer *out, const struct request *request, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t random = 0;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return error_errno(err, "choose a name");
	emit_text(out, "tenantId", request->tenant ?: "local");
	emit_text(out, "threadId",
	          request->session ?: arena_format(&arena, "once-%016" PRIx64, random));
	return 0;
}

static void emit_files(struct buffer *out, const struct file_entries *files)
{
	emit_open(out, "filesIn", '{');
	for (size_t i = 0; i < files->count; i++) {
		const struct file_entry *file = &files->items[i];
		if (file->type == FILE_ENTRY_FILE)
			emit_bytes(out, file->path, file->data, (size_t)file->size);
	}
	emit_close(out, '}');
}

int exec_write(struct buffer *out, const struct call *call, struct error *err)
{
	const struct request *request = &call->request;
	const char *unsupported = find_unsupported(call);

	if (unsupported)
		return error_set(err, ERROR_UNSUPPORTED, "its api is exec, which cannot carry %s",
		                 unsupported);
	emit_open(out, NULL, '{');
	if (emit_thread(out, request, err) < 0)
		return -1;
	emit_command(out, request);
	emit_open(out, "capabilityPolicy", '{');
	emit_text(out, "kind", request->discard_changes ? "read_only" : "external_sandbox");
	emit_bool(out, "network_access", strcasecmp(request->net, "none") != 0);
	emit_close(out, '}');
	if (call->transfer.in.count)
		emit_files(out, &call->transfer.in);
	if (request->needs_gpu || request->duration_ms)
		call_write_hints(out, "hints", request);
	emit_close(out, '}');
	return 0;
}

void exec_emit_result(struct json_stream *out, const struct result *result,
                      const struct buffer *output)
{
	AUTO_BUFFER struct buffer notices = { 0 };
	bool line_is_open = output->size && output->data[output->size - 1] != '\n';

	buffer_add_text(&notices, line_is_open && result->notices.count ? "\n" : "");
	result_add_notice_lines(&notices, result, TERMS_JSON);
	result_emit_output(out, result, "aggregatedOutput", "aggregatedOutputBase64", output,
	                   notices.data);
	result_emit(out, result, NULL, TERMS_JSON);
}

/* methods.c - the methods of the Model Context Protocol that this server has. */
#include "mcp/methods.h"

#include <string.h>

#include "base/json.h"
#include "engine/session_options.h"
#include "mcp/schema.h"

/* The newest first, which has no handshake. The tools are the same in all. */
static const char *const versions[] = { "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
	                                "2024-11-05" };

/* Returns -1 for one that is unknown. */
static int find_version(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (strcmp(name, versions[i]) == 0)
			return (int)i;
	return -1;
}

static void emit_versions(struct buffer *out, const char *key)
{
	emit_open(out, key, '[');
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		emit_text(out, NULL, versions[i]);
	emit_close(out, ']');
}

static void refuse_version(const struct rpc_message *message)
{
	AUTO_BUFFER struct buffer answer = { 0 };

	rpc_begin(&answer, message->id);
	emit_open(&answer, "error", '{');
	emit_integer(&answer, "code", RPC_UNSUPPORTED_VERSION);
	emit_text(&answer, "message", "this server does not speak that revision of the protocol");
	emit_open(&answer, "data", '{');
	emit_versions(&answer, "supported");
	emit_text(&answer, "requested", message->revision);
	emit_close(&answer, '}');
	emit_close(&answer, '}');
	rpc_send(&answer);
}

static void emit_description(struct buffer *out, const struct mcp_server *server)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *capabilities = json_pack("{s{}}", "tools");
	const struct settings *settings = server->settings;
	struct strings names = { 0 }, languages = { 0 };
	struct request request = { .session = server->session, .profile = settings->profile };
	const uint64_t *limits = request.limits.value;

	/* Only to learn the limits that the session has or will have; nothing is stored. */
	session_options_apply(&arena, settings, OPEN_IF_NEEDED, &request, NULL,
	                      &(struct error){ 0 });
	buffer_format(&text,
	              "These tools run code in a Linux sandbox that sees %s of the user's files. "
	              "The working directory, " SPEC_WORKSPACE ", lasts across calls. Network: %s. "
	              "A call may take %s, and the sandbox has %s of memory.",
	              server->options->copies.count ? "only copies of some" : "none",
	              server->grant.net,
	              limit_format(LIMIT_TIMEOUT,
	                           limits[LIMIT_TIMEOUT] ?: settings->defaults.value[LIMIT_TIMEOUT])
	                      .text,
	              limit_format(LIMIT_MEMORY,
	                           limits[LIMIT_MEMORY] ?: settings->defaults.value[LIMIT_MEMORY])
	                      .text);
	server_list_languages(&arena, server, &names, &languages);
	for (size_t i = 0; i < languages.count; i++)
		buffer_format(&text, "%s%s%s", i ? ", " : " Languages: ", languages.items[i],
		              i + 1 == languages.count ? "." : "");
	rpc_emit_value(out, "capabilities", capabilities);
	emit_text(out, "instructions", text.data);
}

/* An image may be built at any time, and changes the languages. */
static void emit_cache_terms(struct buffer *out, const struct rpc_message *request)
{
	if (!request->revision)
		return;
	emit_integer(out, "ttlMs", 60000);
	emit_text(out, "cacheScope", "private");
}

static void initialize(const struct mcp_server *server, const struct rpc_message *request,
                       struct buffer *out)
{
	const int asked = find_version(member_text_of(request->params, "protocolVersion"));

	emit_text(out, "protocolVersion", versions[asked > 0 ? asked : 1]);
	rpc_emit_server_info(out, "serverInfo");
	emit_description(out, server);
}

static void discover(const struct mcp_server *server, const struct rpc_message *request,
                     struct buffer *out)
{
	emit_versions(out, "supportedVersions");
	emit_description(out, server);
	emit_cache_terms(out, request);
}

static void ping(const struct mcp_server *server, const struct rpc_message *request,
                 struct buffer *out)
{
	(void)server, (void)request, (void)out;
}

static void list_tools(const struct mcp_server *server, const struct rpc_message *request,
                       struct buffer *out)
{
	json_auto_t *tools = schema_list_tools(server);

	rpc_emit_value(out, "tools", tools);
	emit_cache_terms(out, request);
}

static enum rpc_code answer_at_once(const struct mcp_server *server,
                                    const struct rpc_message *message, struct error *err)
{
	static const struct {
		const char *name;
		void (*emit)(const struct mcp_server *server, const struct rpc_message *request,
		             struct buffer *out);
	} methods[] = { { "initialize", initialize },
		        { "server/discover", discover },
		        { "ping", ping },
		        { "tools/list", list_tools } };
	AUTO_BUFFER struct buffer answer = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (strcmp(methods[i].name, message->method) != 0)
			continue;
		rpc_begin_result(&answer, message);
		methods[i].emit(server, message, &answer);
		emit_close(&answer, '}');
		rpc_send(&answer);
		return 0;
	}
	error_set(err, ERROR_INVALID, "this server has no method '%.64s'", message->method);
	return RPC_NO_METHOD;
}

static tool_function *find_tool(const char *name, struct error *err)
{
	static const struct {
		const char *name;
		tool_function *function;
	} tools[] = {
		{ "run_code", tool_run_code },         { "run_command", tool_run_command },
		{ "read_file", tool_read_file },       { "write_file", tool_write_file },
		{ "list_files", tool_list_files },     { "start_process", tool_start_process },
		{ "read_process", tool_read_process }, { "write_process", tool_write_process },
		{ "stop_process", tool_stop_process }, { "list_processes", tool_list_processes },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (strcmp(tools[i].name, name) == 0)
			return tools[i].function;
	error_set(err, ERROR_INVALID, "unknown tool '%.64s'; tools/list names them", name);
	return NULL;
}

static enum rpc_code take(struct call_queue *queue, const struct rpc_message *message, size_t size,
                          struct error *err)
{
	if (!message->id) {
		if (strcmp(message->method, "notifications/cancelled") == 0)
			call_queue_cancel(queue, json_object_get(message->params, "requestId")
			                                 ?: json_null());
		return 0;
	}
	if (message->revision && find_version(message->revision) < 0) {
		refuse_version(message);
		return 0;
	}
	if (strcmp(message->method, "tools/call") != 0)
		return answer_at_once(queue->server, message, err);

	tool_function *tool = find_tool(member_text_of(message->params, "name"), err);
	if (!tool)
		return RPC_INVALID_PARAMS;
	return call_queue_add(queue, message, size, tool, err) < 0 ? RPC_BUSY : 0;
}

void methods_dispatch(struct call_queue *queue, const char *line, size_t size)
{
	struct rpc_message message;
	struct error err;
	enum rpc_code code = rpc_parse(line, size, &message, &err);

	if (code == 0 && message.method)
		code = take(queue, &message, size, &err);

	json_auto_t *id =
		code == RPC_PARSE_ERROR ? rpc_find_id(line, size) : json_incref(message.id);
	if (code != 0)
		rpc_send_error(id, code, &err);
	json_decref(message.document);
}

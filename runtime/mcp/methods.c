/* methods.c - the methods of the Model Context Protocol that this server has. */
#include "mcp/methods.h"

#include <string.h>

#include "api/embed.h"
#include "base/json.h"

EMBED_TEXT(tools_text, "runtime/mcp/tools.json");

/* The newest first. What this server uses is the same in all. */
static const char *const versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };

static const char *agree_on_version(const json_t *params)
{
	const char *asked = json_string_value(json_object_get(params, "protocolVersion"));

	for (size_t i = 0; asked && i < ARRAY_SIZE(versions); i++)
		if (strcmp(asked, versions[i]) == 0)
			return versions[i];
	return versions[0];
}

static void add_languages(struct buffer *text, const struct paths *paths)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct languages languages = { 0 };
	struct image image;
	struct error ignored;
	size_t count = 0;

	language_list(&arena, paths, &languages, &ignored);
	for (size_t i = 0; i < languages.count; i++)
		if (catalog_describe(&arena, paths, languages.items[i].name, &image, &ignored) == 0)
			buffer_format(text, "%s%s%s%s", count++ ? ", " : " Installed languages: ",
			              languages.items[i].name, image.version ? " " : "",
			              image.version ?: "");
	buffer_add_text(text, count ? "." : "");
}

static void emit_instructions(struct buffer *out, const struct mcp_server *server)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct settings *settings = server->settings;

	buffer_format(&text,
	              "These tools run code in a Linux sandbox that sees none of the user's files. "
	              "The working directory, " SPEC_WORKSPACE ", lasts across calls. Network: %s. "
	              "A run may take %s and %s of memory unless it asks for more.",
	              server->grant.net,
	              limit_format(LIMIT_TIMEOUT, settings->defaults.value[LIMIT_TIMEOUT]).text,
	              limit_format(LIMIT_MEMORY, settings->defaults.value[LIMIT_MEMORY]).text);
	add_languages(&text, &settings->paths);
	emit_text(out, "instructions", text.data);
}

static void initialize(const struct mcp_server *server, const json_t *params, struct buffer *out)
{
	json_auto_t *capabilities = json_pack("{s{}}", "tools");
	json_auto_t *about = json_pack("{ssss}", "name", "tuckbox", "version", TUCKBOX_VERSION);

	emit_text(out, "protocolVersion", agree_on_version(params));
	rpc_emit_value(out, "capabilities", capabilities);
	rpc_emit_value(out, "serverInfo", about);
	emit_instructions(out, server);
}

static void ping(const struct mcp_server *server, const json_t *params, struct buffer *out)
{
	(void)server, (void)params, (void)out;
}

static void list_tools(const struct mcp_server *server, const json_t *params, struct buffer *out)
{
	json_auto_t *tools = json_loads(tools_text, 0, NULL);

	(void)server, (void)params;
	rpc_emit_value(out, "tools", tools);
}

static enum rpc_code answer_at_once(const struct mcp_server *server,
                                    const struct rpc_message *message, struct error *err)
{
	static const struct {
		const char *name;
		void (*emit)(const struct mcp_server *server, const json_t *params,
		             struct buffer *out);
	} methods[] = { { "initialize", initialize },
		        { "ping", ping },
		        { "tools/list", list_tools } };
	AUTO_BUFFER struct buffer answer = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (strcmp(methods[i].name, message->method) != 0)
			continue;
		rpc_begin(&answer, message->id);
		emit_open(&answer, "result", '{');
		methods[i].emit(server, message->params, &answer);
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
		{ "run_code", tool_run_code },     { "run_command", tool_run_command },
		{ "read_file", tool_read_file },   { "write_file", tool_write_file },
		{ "list_files", tool_list_files },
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
	if (code != 0)
		rpc_send_error(message.id, code, &err);
	json_decref(message.document);
}

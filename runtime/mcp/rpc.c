/* rpc.c - JSON-RPC 2.0 messages, one to a line. */
#include "mcp/rpc.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/json.h"

enum { MAX_ID_BYTES = 1024 };

static enum rpc_code refuse(struct error *err, const char *text)
{
	error_set(err, ERROR_INVALID, "%s", text);
	return RPC_INVALID_REQUEST;
}

/* Which half of a surrogate pair the text starts with as an escape: 1, 2, or 0 for neither. */
static int surrogate_half(const char *at, const char *end)
{
	if (end - at < 6 || at[0] != '\\' || at[1] != 'u' || tolower((unsigned char)at[2]) != 'd' ||
	    !isxdigit((unsigned char)at[3]) || at[3] < '8')
		return 0;
	return tolower((unsigned char)at[3]) < 'c' ? 1 : 2;
}

/* A client that cuts text inside an emoji sends half a pair. That is JSON, but jansson refuses the
 * whole message, id and all. It becomes U+FFFD. */
static json_t *parse_mending_surrogates(const char *line, size_t size, struct error *err)
{
	AUTO_BUFFER struct buffer copy = { 0 };

	buffer_add(&copy, line, size);
	for (char *at = copy.data, *end = at + size; at < end; at++) {
		const int half = surrogate_half(at, end);

		if (half == 1 && surrogate_half(at + 6, end) == 2)
			at += 11;
		else if (half)
			memset(at + 2, 'f', 3), at[5] = 'd';
		else if (*at == '\\')
			at++;
	}
	return document_parse(copy.data, size, err);
}

json_t *rpc_find_id(const char *line, size_t size)
{
	static const char key[] = "\"id\"";
	const char *end = line + size;
	bool quoted = false;
	int depth = 0;

	for (const char *at = line; at < end; at += 1 + (quoted && *at == '\\')) {
		const bool at_key = !quoted && depth == 1 && strncmp(at, key, strlen(key)) == 0;
		const char *colon =
			at_key ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";

		if (*colon == ':') {
			json_auto_t *id =
				json_loadb(colon + 1, MIN((size_t)(end - colon - 1), MAX_ID_BYTES),
			                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
			return json_is_string(id) || json_is_number(id) ? json_incref(id) : NULL;
		}
		quoted ^= *at == '"';
		if (!quoted)
			depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
	}
	return NULL;
}

enum rpc_code rpc_parse(const char *line, size_t size, struct rpc_message *out, struct error *err)
{
	json_t *document = parse_mending_surrogates(line, size, err);
	json_t *id = json_object_get(document, "id");

	*out = (struct rpc_message){ document, .params = json_object_get(document, "params"),
		                     .method = json_string_value(
					     json_object_get(document, "method")) };
	if (!document)
		return RPC_PARSE_ERROR;
	if (!json_is_object(document))
		return refuse(err, "send one JSON object on each line, and no batch");
	if (!out->method &&
	    (json_object_get(document, "result") || json_object_get(document, "error")))
		return 0;
	if (id && !json_is_string(id) && !json_is_number(id))
		return refuse(err, "an id must be a string or a number");
	out->id = id;
	out->revision = json_string_value(json_object_get(
		json_object_get(out->params, "_meta"), "io.modelcontextprotocol/protocolVersion"));
	if (strcmp(member_text_of(document, "jsonrpc"), "2.0") != 0)
		return refuse(err, "jsonrpc must be \"2.0\"");
	return out->method ? 0 : refuse(err, "a request needs a method");
}

void rpc_emit_value(struct buffer *out, const char *key, const json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY);

	buffer_format(out, "%s\"%s\": %s", out->data[out->size - 1] == '{' ? "" : ", ", key, text);
}

void rpc_begin(struct buffer *out, const json_t *id)
{
	emit_open(out, NULL, '{');
	emit_text(out, "jsonrpc", "2.0");
	if (id)
		rpc_emit_value(out, "id", id);
}

void rpc_emit_server_info(struct buffer *out, const char *key)
{
	emit_open(out, key, '{');
	emit_text(out, "name", "tuckbox");
	emit_text(out, "version", TUCKBOX_VERSION);
	emit_close(out, '}');
}

void rpc_begin_result(struct buffer *out, const struct rpc_message *request)
{
	rpc_begin(out, request->id);
	emit_open(out, "result", '{');
	if (!request->revision)
		return;
	emit_text(out, "resultType", "complete");
	emit_open(out, "_meta", '{');
	rpc_emit_server_info(out, "io.modelcontextprotocol/serverInfo");
	emit_close(out, '}');
}

void rpc_send(struct buffer *message)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	buffer_add_text(message, "}\n");
	pthread_mutex_lock(&lock);
	file_write_fd(STDOUT_FILENO, message->data,
	              message->size); /* the main loop sees a hang-up */
	pthread_mutex_unlock(&lock);
}

void rpc_send_error(const json_t *id, enum rpc_code code, const struct error *err)
{
	AUTO_BUFFER struct buffer message = { 0 };

	rpc_begin(&message, id ?: json_null());
	emit_open(&message, "error", '{');
	emit_integer(&message, "code", code);
	emit_text(&message, "message", err->text);
	emit_close(&message, '}');
	rpc_send(&message);
}

/* endpoints.c - the table of paths, and the endpoints that speak of the server itself. */
#include "http/endpoints.h"

#include <string.h>

#include "api/embed.h"
#include "sandbox/keeper.h"

EMBED_TEXT(openapi_text, "runtime/http/openapi.json");

static int endpoint_health(struct exchange *exchange, struct error *err)
{
	(void)err;
	buffer_add_text(&exchange->reply.text, "{\"status\":\"healthy\"}");
	return 0;
}

/* After an upgrade the helpers are new, and may not speak this process's protocol. */
static int check_installation(struct server *server, struct error *err)
{
	uint64_t build = build_stamp();
	struct keeper_facts facts;

	if (build != server->good_build && keeper_describe(&server->settings, &facts, err) < 0)
		return error_set(err, ERROR_BUSY,
		                 "the installed tuckbox has changed; restart the server");
	server->good_build = build;
	return 0;
}

static int endpoint_ready(struct exchange *exchange, struct error *err)
{
	if (exchange->server->draining)
		error_set(err, ERROR_BUSY, "the server is stopping");
	else if (check_installation(exchange->server, err) == 0)
		return endpoint_health(exchange, err);
	exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
	return -1;
}

static int endpoint_openapi(struct exchange *exchange, struct error *err)
{
	(void)err;
	buffer_add_text(&exchange->reply.text, openapi_text);
	return 0;
}

static int endpoint_metrics(struct exchange *exchange, struct error *err)
{
	struct server *server = exchange->server;
	struct gauges gauges = { .connections = connections_count(&server->connections) };

	(void)err;
	queue_measure(&server->runs, &gauges.running, &gauges.queued);
	metrics_write(&exchange->reply.text, &server->metrics, &gauges);
	exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
	return 0;
}

static const struct endpoint endpoints[] = {
	{ "POST", "/api/v1/run", .handle = endpoint_run },
	{ "POST", "/api/v1/batch", .handle = endpoint_batch },
	{ "POST", "/run_code", endpoint_run_code, .busy_is_504 = true },
	{ "GET", "/v1/ping", endpoint_ping, .is_public = true },
	{ "POST", "/api/v1/sandbox/exec", endpoint_exec, .flat_errors = true },
	{ "POST", "/api/v1/plan", .handle = endpoint_plan },
	{ "GET", "/api/v1/images", .handle = endpoint_images },
	{ "GET", "/api/v1/status", endpoint_status, .spans_tenants = true },
	{ "POST", "/api/v1/cleanup", endpoint_cleanup, .spans_tenants = true },
	{ "GET", "/api/v1/sessions", .handle = endpoint_sessions },
	{ "GET", "/api/v1/sessions/{name}", .handle = endpoint_session_log },
	{ "DELETE", "/api/v1/sessions/{name}", .handle = endpoint_session_remove },
	{ "POST", "/api/v1/sessions/{name}/diff", .handle = endpoint_session_diff },
	{ "POST", "/api/v1/sessions/{name}/restore", .handle = endpoint_session_restore },
	{ "POST", "/api/v1/sessions/{name}/fork", .handle = endpoint_session_fork },
	{ "POST", "/api/v1/sessions/{name}/close", .handle = endpoint_session_close },
	{ "GET", "/api/v1/sessions/{name}/files/{path}", .handle = endpoint_file_get },
	{ "PUT", "/api/v1/sessions/{name}/files/{path}", endpoint_file_put,
	  .begin = endpoint_file_put_begin, .take_body = endpoint_file_put_body },
	{ "DELETE", "/api/v1/sessions/{name}/files/{path}", .handle = endpoint_file_delete },
	{ "GET", "/api/v1/sessions/{name}/ports", .handle = endpoint_ports },
	{ "*", "/api/v1/sessions/{name}/ports/{id}/{path}", endpoint_port,
	  .begin = endpoint_port_begin, .take_body = endpoint_port_body },
	{ "POST", "/api/v1/sessions/{name}/open", .handle = endpoint_session_open },
	{ "POST", "/api/v1/sessions/{name}/eval", .handle = endpoint_session_eval },
	{ "GET", "/api/v1/sessions/{name}/processes", .handle = endpoint_processes },
	{ "POST", "/api/v1/sessions/{name}/processes", .handle = endpoint_process_start },
	{ "GET", "/api/v1/sessions/{name}/processes/{id}", .handle = endpoint_process },
	{ "GET", "/api/v1/sessions/{name}/processes/{id}/logs", .handle = endpoint_process_logs },
	{ "POST", "/api/v1/sessions/{name}/processes/{id}/wait", .handle = endpoint_process_wait },
	{ "POST", "/api/v1/sessions/{name}/processes/{id}/kill", .handle = endpoint_process_kill },
	{ "POST", "/api/v1/sessions/{name}/processes/{id}/stdin",
	  .handle = endpoint_process_stdin },
	{ "GET", "/health", endpoint_health, .is_public = true },
	{ "GET", "/ready", endpoint_ready, .is_public = true },
	{ "GET", "/metrics", endpoint_metrics, .spans_tenants = true },
	{ "GET", "/openapi.json", endpoint_openapi, .is_public = true },
};

/* Returns NULL for one that is empty or holds a NUL. */
static const char *decode_segment(struct arena *arena, const char *text, size_t size)
{
	char *segment = arena_copy(arena, text, size);
	size_t decoded_size = MHD_http_unescape(segment);

	return size && decoded_size == strlen(segment) ? segment : NULL;
}

static bool matches(struct exchange *exchange, const char *pattern, const char *path)
{
	while (strcmp(pattern, "/{path}") != 0) {
		if (*pattern != '{') {
			if (*pattern != *path || !*pattern)
				return *pattern == *path;
			pattern++, path++;
			continue;
		}

		const char **hole =
			strncmp(pattern, "{name}", 6) == 0 ? &exchange->name : &exchange->id;
		size_t size = strcspn(path, "/");
		if (!(*hole = decode_segment(&exchange->arena, path, size)))
			return false;
		pattern = strchr(pattern, '}') + 1;
		path += size;
	}
	exchange->path = path + (*path == '/');
	return *path == '/' || !*path;
}

int endpoints_find(struct exchange *exchange, const char *path, const char *method,
                   struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++) {
		const struct endpoint *endpoint = &endpoints[i];
		if (!matches(exchange, endpoint->path, path))
			continue;
		if (*endpoint->method == '*' ||
		    strcmp(endpoint->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0) {
			exchange->endpoint = endpoint;
			exchange->method = method;
			return 0;
		}
		exchange->allow = arena_format(&exchange->arena, "%s%s%s", exchange->allow ?: "",
		                               exchange->allow ? ", " : "", endpoint->method);
	}
	if (!exchange->allow)
		return error_set(err, ERROR_NOT_FOUND,
		                 "there is no %.200s; GET /openapi.json lists the paths", path);
	exchange->status = MHD_HTTP_METHOD_NOT_ALLOWED;
	return error_set(err, ERROR_INVALID, "%.200s takes %s", path, exchange->allow);
}

/* api.c - from a request to its route, and from an error to its answer. */
#include "docker/api/api.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "docker/container/fields.h"
#include "docker/container/system.h"

enum { FINDS_CONTAINER = 1 << 0, READS_BODY = 1 << 1 };

static const struct api_route {
	const char *methods, *pattern;
	api_handler *handle;
	unsigned traits;
} routes[] = {
	{ "GET HEAD", "/_ping", api_ping, 0 },
	{ "GET", "/version", api_version, 0 },
	{ "GET", "/info", api_info, 0 },
	{ "GET", "/containers/json", api_list, 0 },
	{ "POST", "/containers/create", api_create, 0 },
	{ "POST", "/containers/prune", api_prune, 0 },
	{ "GET", "/containers/*/json", api_inspect, FINDS_CONTAINER },
	{ "POST", "/containers/*/start", api_start, FINDS_CONTAINER },
	{ "POST", "/containers/*/stop", api_stop, FINDS_CONTAINER },
	{ "POST", "/containers/*/restart", api_restart, FINDS_CONTAINER },
	{ "POST", "/containers/*/kill", api_kill, FINDS_CONTAINER },
	{ "POST", "/containers/*/pause", api_pause, FINDS_CONTAINER },
	{ "POST", "/containers/*/unpause", api_unpause, FINDS_CONTAINER },
	{ "POST", "/containers/*/rename", api_rename, FINDS_CONTAINER },
	{ "GET", "/containers/*/top", api_top, FINDS_CONTAINER },
	{ "GET", "/containers/*/changes", api_changes, FINDS_CONTAINER },
	{ "GET", "/containers/*/export", api_export, FINDS_CONTAINER },
	{ "POST", "/containers/*/wait", api_wait, 0 },
	{ "POST", "/containers/*/attach", api_attach, FINDS_CONTAINER },
	{ "POST", "/containers/*/resize", api_resize, FINDS_CONTAINER },
	{ "GET", "/containers/*/logs", api_logs, 0 },
	{ "GET", "/containers/*/stats", api_stats, FINDS_CONTAINER },
	{ "HEAD", "/containers/*/archive", api_stat_path, FINDS_CONTAINER },
	{ "GET", "/containers/*/archive", api_get_archive, FINDS_CONTAINER },
	{ "PUT", "/containers/*/archive", api_put_archive, READS_BODY },
	{ "POST", "/containers/*/exec", api_exec_create, FINDS_CONTAINER },
	{ "DELETE", "/containers/*", api_remove, FINDS_CONTAINER },
	{ "POST", "/exec/*/start", api_exec_start, 0 },
	{ "POST", "/exec/*/resize", api_exec_resize, 0 },
	{ "GET", "/exec/*/json", api_exec_inspect, 0 },
	{ "GET", "/images/json", api_images, 0 },
	{ "POST", "/images/create", api_image_pull, 0 },
	{ "POST", "/images/load", api_image_load, READS_BODY },
	{ "GET", "/images/*/json", api_image_inspect, 0 },
	{ "POST", "/images/*/tag", api_image_tag, 0 },
	{ "DELETE", "/images/*", api_image_remove, 0 },
	{ "GET", "/images/get", api_image_save, 0 },
	{ "GET", "/images/*/get", api_image_save, 0 },
	{ "POST", "/commit", api_commit, 0 },
	{ "POST", "/build", api_build, READS_BODY },
	{ "POST", "/build/prune", api_build_prune, 0 },
	{ "GET", "/volumes", api_volumes, 0 },
	{ "POST", "/volumes/create", api_volume_create, 0 },
	{ "GET", "/volumes/*", api_volume_inspect, 0 },
	{ "DELETE", "/volumes/*", api_volume_remove, 0 },
};

int api_ping(struct api_call *call, struct error *err)
{
	(void)err;
	http_send(&call->request, 200, "Content-Type: text/plain; charset=utf-8\r\n",
	          &(struct buffer){ .data = "OK", .size = 2 });
	return 0;
}

int api_version(struct api_call *call, struct error *err)
{
	(void)err;
	return api_send_json(call, 200, system_version());
}

int api_info(struct api_call *call, struct error *err)
{
	return api_send_json(call, 200, system_info(call->store, err));
}

/* Returns what the pattern's * stands for, "" if it has none, or NULL. Image names hold slashes. */
static const char *match(struct arena *arena, const char *pattern, const char *path)
{
	size_t head = strcspn(pattern, "*");

	if (!pattern[head])
		return strcmp(pattern, path) == 0 ? "" : NULL;

	size_t tail = strlen(pattern + head + 1), size = strlen(path);
	if (size <= head + tail || strncmp(pattern, path, head) != 0 ||
	    strcmp(pattern + head + 1, path + size - tail) != 0)
		return NULL;
	return arena_copy(arena, path + head, size - head - tail);
}

/* Returns what follows /vVERSION, or NULL if that version is not served. */
static const char *skip_version(struct arena *arena, const char *path, struct error *err)
{
	size_t size = strncmp(path, "/v", 2) == 0 ? strspn(path + 2, "0123456789.") : 0;

	if (!size)
		return path;

	const char *version = arena_copy(arena, path + 2, size);
	if (strverscmp(version, API_VERSION) > 0)
		error_set(err, ERROR_INVALID,
		          "client version %.32s is too new. Maximum supported API version "
		          "is " API_VERSION,
		          version);
	else if (strverscmp(version, API_MIN_VERSION) < 0)
		error_set(err, ERROR_INVALID,
		          "client version %.32s is too old. Minimum supported API version "
		          "is " API_MIN_VERSION ", please upgrade your client to a newer version",
		          version);
	else
		return path + 2 + size;
	return NULL;
}

static const struct api_route *find_route(struct api_call *call, struct error *err)
{
	const char *path = skip_version(&call->store->arena, call->request.path, err);

	if (!path)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (words_have(routes[i].methods, call->request.method) &&
		    (call->subject = match(&call->store->arena, routes[i].pattern, path)))
			return &routes[i];
	fields_refuse(err, "%.10s %.200s", call->request.method, path);
	return NULL;
}

static int dispatch(struct api_call *call, struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };
	const struct api_route *route = find_route(call, err);

	if (!route || container_store_open(call->store, err) < 0)
		return -1;
	if (!(route->traits & READS_BODY) &&
	    (http_read_body(&call->request, HTTP_MAX_JSON_BYTES, -1, &body, err) < 0 ||
	     !(call->body = api_parse_object(body.data, body.size, "the body", err))))
		return -1;
	if ((route->traits & FINDS_CONTAINER) &&
	    container_find(call->store, call->subject, &call->container, err) < 0)
		return -1;
	return route->handle(call, err);
}

static void send_error(struct api_call *call, int status, const char *message)
{
	api_send_json(call, status, json_pack("{so}", "message", document_string(message)));
}

static int status_of(const struct error *err)
{
	static const int statuses[] = {
		[ERROR_SYSTEM] = 500,      [ERROR_INVALID] = 400,        [ERROR_NOT_FOUND] = 404,
		[ERROR_UNSUPPORTED] = 501, [ERROR_REFUSED] = 403,        [ERROR_BUSY] = 409,
		[ERROR_NO_COMMAND] = 400,  [ERROR_NOT_EXECUTABLE] = 400,
	};

	return statuses[err->kind];
}

/* Returns whether the connection can carry another. */
static bool serve_call(struct http_connection *connection)
{
	AUTO_STORE struct store store = { 0 };
	struct api_call call = { .store = &store, .container = CONTAINER_NONE };
	struct error err;

	if (http_read_head(&store.arena, connection, &call.request, &err) < 0) {
		call.request.is_last = true;
		if (err.errnum != EPIPE)
			send_error(&call, 400, err.text);
	} else if (dispatch(&call, &err) < 0) {
		/* An answer that has begun can only be broken off. */
		if (call.request.is_answered)
			call.request.is_last = true;
		else
			send_error(&call, status_of(&err), err.text);
	}
	container_close(&call.container);
	json_decref(call.body);
	return !call.request.is_last;
}

void api_serve(int fd)
{
	struct http_connection connection = { .fd = fd };

	while (serve_call(&connection))
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue; /* children of earlier calls */
	http_await_reader(fd);
	buffer_free(&connection.input);
}

void api_turn_away(int fd, int status, const char *why)
{
	struct http_connection connection = { .fd = fd };
	struct api_call call = {
		.request = { .connection = &connection, .method = "", .is_last = true }
	};

	send_error(&call, status, why);
}

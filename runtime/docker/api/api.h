/* api.h - the routes of the Engine API. A process serves one connection, a call at a time. */
#pragma once

#include "docker/api/http.h"
#include "docker/container/store.h"
#include "sandbox/pump.h"

#define JSON_TYPE "Content-Type: application/json\r\n"

struct api_call {
	struct http_request request;
	struct store *store;
	const char *subject;        /* what the route's * stands for */
	struct container container; /* the one that it names, if the route asks for that */
	json_t *body;               /* an object, unless the route reads the body itself */
};

/* A handler sends its answer, or fails, and the error is then sent. */
typedef int api_handler(struct api_call *call, struct error *err);

api_handler api_ping, api_version, api_info;
api_handler api_list, api_create, api_prune, api_inspect, api_start, api_stop, api_restart,
	api_kill, api_remove, api_wait, api_resize, api_stats, api_pause, api_unpause, api_rename,
	api_top, api_changes;
api_handler api_attach, api_logs, api_stat_path, api_get_archive, api_put_archive, api_export,
	api_image_save;
api_handler api_exec_create, api_exec_start, api_exec_resize, api_exec_inspect;
api_handler api_images, api_image_inspect, api_image_pull, api_image_load, api_image_tag,
	api_image_remove, api_commit, api_build, api_build_prune;
api_handler api_volumes, api_volume_create, api_volume_inspect, api_volume_remove;

/* Returns when the client has left. */
void api_serve(int fd);

/* Refuses a connection before its first request. */
void api_turn_away(int fd, int status, const char *why);

/* Takes over `document`. NULL stands for a failure that is in `err` already, and gives -1. */
int api_send_json(struct api_call *call, int status, json_t *document);

/* Answers with no body, unless `outcome` is -1. */
int api_send_empty(struct api_call *call, int outcome, int status);

/* One line of a chunked body. Takes over `document`. */
int api_send_line(const struct api_call *call, json_t *document);

/* An empty text reads as {}. `what` names the text in an error. */
json_t *api_parse_object(const char *text, size_t size, const char *what, struct error *err);

/* The `filters` parameter. */
json_t *api_filters(const struct api_call *call, struct error *err);

/* Every value of a parameter that may be repeated. */
struct strings api_parameters(const struct api_call *call, const char *name);

/* Reads the body into a file with no name, and rewinds it. */
int api_spool_body(struct api_call *call, struct error *err);

/* Output in Docker's frames, unless it is a terminal's. */
struct api_stream {
	const struct http_request *request;
	bool is_framed, is_chunked;
	bool wanted[2];
};

/* Takes the connection over. `stream` is the context of the streams that it returns. */
struct streams api_hijack(struct api_call *call, struct api_stream *stream, bool reads);
int api_resize_terminal(struct api_call *call, const char *exec_id, struct error *err);

/* endpoints.h - the paths of the API. openapi.json describes each. */
#pragma once

#include "http/exchange.h"

typedef int endpoint_handler(struct exchange *exchange, struct error *err);

typedef int endpoint_body_handler(struct exchange *exchange, const char *data, size_t size,
                                  struct error *err);

struct endpoint {
	const char *method; /* or "*" for any */
	const char *path; /* {name} and {id} each stand for one segment, and {path} for the rest */
	endpoint_handler *handle;
	bool is_public;     /* needs no token */
	bool spans_tenants; /* closed to a token that is tied to one */
	bool flat_errors;   /* {"error": KIND, "reason": TEXT}, as the exec API's clients expect */
	bool busy_is_504;   /* the one status that its clients try again after */
	/* For a body of raw bytes, of any size: before it, and for each piece. `handle` follows. */
	endpoint_handler *begin;
	endpoint_body_handler *take_body;
};

/* Sets exchange->endpoint and what its holes stand for. `path` is still percent-encoded. */
int endpoints_find(struct exchange *exchange, const char *path, const char *method,
                   struct error *err);

/* runs.c */
endpoint_handler endpoint_run, endpoint_exec, endpoint_plan;

/* files.c */
endpoint_handler endpoint_file_get, endpoint_file_put_begin, endpoint_file_put,
	endpoint_file_delete;
endpoint_body_handler endpoint_file_put_body;

/* ports.c */
endpoint_handler endpoint_ports, endpoint_port_begin, endpoint_port;
endpoint_body_handler endpoint_port_body;

/* live.c */
endpoint_handler endpoint_session_open, endpoint_session_eval, endpoint_processes,
	endpoint_process_start, endpoint_process, endpoint_process_logs, endpoint_process_wait,
	endpoint_process_kill, endpoint_process_stdin;

/* batches.c */
endpoint_handler endpoint_batch;

/* fusion.c */
endpoint_handler endpoint_run_code, endpoint_ping;

/* admin.c */
endpoint_handler endpoint_images, endpoint_status, endpoint_cleanup, endpoint_sessions,
	endpoint_session_log, endpoint_session_diff, endpoint_session_restore,
	endpoint_session_fork, endpoint_session_close, endpoint_session_remove;

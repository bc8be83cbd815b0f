/* endpoints.h - the paths of the API. openapi.json describes each. */
#pragma once

#include "http/exchange.h"

typedef int endpoint_handler(struct exchange *exchange, struct error *err);

struct endpoint {
	const char *method, *path; /* {name} stands for one segment */
	endpoint_handler *handle;
	bool is_public;     /* needs no token */
	bool spans_tenants; /* closed to a token that is tied to one */
	bool flat_errors;   /* {"error": KIND, "reason": TEXT}, as the exec API's clients expect */
};

/* Sets exchange->endpoint and exchange->name. `path` is still percent-encoded. */
int endpoints_find(struct exchange *exchange, const char *path, const char *method,
                   struct error *err);

/* runs.c */
endpoint_handler endpoint_run, endpoint_exec, endpoint_plan;

/* admin.c */
endpoint_handler endpoint_images, endpoint_status, endpoint_cleanup, endpoint_sessions,
	endpoint_session_log, endpoint_session_diff, endpoint_session_restore,
	endpoint_session_fork, endpoint_session_close, endpoint_session_remove;

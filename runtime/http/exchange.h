/* exchange.h - one request and its reply, in the thread of their connection. */
#pragma once

#include <microhttpd.h>

#include "api/document.h"
#include "base/json_stream.h"
#include "http/server.h"

struct exchange {
	struct server *server;
	struct MHD_Connection *mhd;
	struct connection *connection;
	struct arena arena;

	const struct endpoint *endpoint; /* NULL if the path and method name none */
	const char *name;                /* what stood for {name} in its path */
	const char *id;                  /* for {id} */
	const char *path;                /* for {path}, still percent-encoded */
	const char *method;
	const char *tenant; /* that the caller's token is tied to, or NULL */
	struct buffer body;
	json_t *json; /* of a POST; an empty body reads as {} */

	/* An endpoint fills `reply`, or sets `response`, or fails. */
	struct json_stream reply;
	struct MHD_Response *response;
	const char *content_type, *content_range;
	bool passed_on; /* `response` is another server's, with its own fields; or NULL, to close */
	unsigned status; /* 0: 200, or what fits the error */
	unsigned retry_after_s;
	const char *allow; /* the methods of the path, for a 405 */
	struct job *job;   /* a run that outlasts its endpoint's return */

	/* An endpoint's own. `release` is called once, when the exchange ends or its body fails. */
	void *state;
	void (*release)(struct exchange *exchange);
	size_t streamed_bytes; /* of a raw body, since its deadline was last renewed */

	struct buffer unsent; /* the next part of `reply`, encoded */
	size_t unsent_at;

	struct error *refusal; /* found while the body was arriving */
	bool unread;           /* it was answered before its body was read */
};

/* NULL if there is none. */
const char *exchange_header(const struct exchange *exchange, const char *name);
void exchange_enter(struct exchange *exchange, enum phase phase);

/* admit_call, with what the server grants and as the tenant of the caller's token. */
int exchange_admit(struct exchange *exchange, struct call *call, struct error *err);

/* The full name of a session. A token that is tied to a tenant names that tenant's alone. */
const char *exchange_session(struct exchange *exchange, const char *name);

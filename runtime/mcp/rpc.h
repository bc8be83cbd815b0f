/* rpc.h - JSON-RPC 2.0 messages, one to a line. Writing is safe in threads. */
#pragma once

#include "api/document.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_BUSY = -32000,
	RPC_UNSUPPORTED_VERSION = -32022,
};

/* All of it points into `document`, which the caller releases. */
struct rpc_message {
	json_t *document;
	json_t *id;         /* NULL for a notification */
	const char *method; /* NULL for a response */
	json_t *params;     /* or NULL */
	/* From 2026-07-28 there is no handshake, and each request names its revision; or NULL. */
	const char *revision;
};

/* Returns 0, or the code to answer with. */
enum rpc_code rpc_parse(const char *line, size_t size, struct rpc_message *out, struct error *err);

/* Opens the response to `id`, or with NULL a notification. */
void rpc_begin(struct buffer *out, const json_t *id);

/* Opens the response and the object of its result, with what the revision has in every result. */
void rpc_begin_result(struct buffer *out, const struct rpc_message *request);
void rpc_emit_server_info(struct buffer *out, const char *key);
void rpc_emit_value(struct buffer *out, const char *key, const json_t *value);

/* Closes it and writes it to stdout. */
void rpc_send(struct buffer *message);
/* The id of a line that could not be parsed, without which its client would wait for ever; or NULL.
 * The line ends in a NUL. */
json_t *rpc_find_id(const char *line, size_t size);

void rpc_send_error(const json_t *id, enum rpc_code code, const struct error *err);

/* http.h - as much of HTTP/1.1 as the Engine API needs, on a blocking socket.
 *
 * No library serves here, because attach takes the connection over after a plain 200 as well as
 * after a 101, and half-closes matter. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "docker/document.h"

enum { HTTP_MAX_HEAD_BYTES = 1 << 20, HTTP_MAX_JSON_BYTES = 8 << 20 };

struct http_connection {
	int fd;
	struct buffer input; /* read, and from `used` on not yet taken */
	size_t used;
};

struct http_request {
	struct http_connection *connection;
	const char *method, *path; /* the path is decoded */
	struct strings query;      /* names and values by turns, decoded */
	int64_t body_bytes;
	bool is_chunked, expects_continue, wants_upgrade;
	bool has_unread_body;
	bool is_answered; /* the head of the answer is out */
	bool is_last;     /* on its connection */
};

/* Fails with errnum EPIPE if the client has left between requests. */
int http_read_head(struct arena *arena, struct http_connection *connection,
                   struct http_request *out, struct error *err);

/* Writes the body to `fd`, or if that is -1 appends it to `out`. */
int http_read_body(struct http_request *request, int64_t max_bytes, int fd, struct buffer *out,
                   struct error *err);

/* "" if it is absent. */
const char *http_parameter(const struct http_request *request, const char *name);

/* Anything but "", 0, no, false and none, in any letter case. */
bool http_switch(const struct http_request *request, const char *name);

#define HTTP_CHUNKED INT64_C(-1)

/* `headers` are whole lines. A client that has gone shows when the next request is read. */
void http_send_head(struct http_request *request, int status, const char *headers,
                    int64_t body_bytes);
void http_send(struct http_request *request, int status, const char *headers,
               const struct buffer *body);

/* Size 0 ends the body. Sets errno. */
int http_send_chunk(const struct http_request *request, const void *data, size_t size);

/* Answers with 101 or 200, as the client expects, after which the connection is raw. */
void http_hijack(struct http_request *request, const char *headers);

/* Call it before closing a connection. Returns when the client has read everything, or has left. */
void http_await_reader(int fd);

/* upstream.h - reading one HTTP/1 response from a server in a sandbox, which is not trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/http_head.h"

enum { UPSTREAM_BUFFER_BYTES = 64 << 10 }; /* also the most that a head may have */

#define UPSTREAM_UNKNOWN_SIZE UINT64_MAX

/* Set the first two fields and zero the rest. */
struct upstream {
	int fd;
	int caller_fd; /* every wait ends when this hangs up */

	unsigned status;
	struct http_head head; /* only its fields and size */
	uint64_t body_bytes;   /* or UPSTREAM_UNKNOWN_SIZE */

	bool chunked;
	uint64_t chunk_left;
	size_t start, end; /* of what is unread in `data` */
	char data[UPSTREAM_BUFFER_BYTES];
};

/* Passes over interim responses other than 101. data[0] to data[end] then hold the head as it came,
 * and whatever followed it. */
int upstream_read_head(struct arena *arena, struct upstream *upstream, struct error *err);

/* Returns 0 at the end of the body or of the connection, and -1 if the chunks are damaged. */
ssize_t upstream_read_body(struct upstream *upstream, char *out, size_t size);

/* http_head.h - the first line and header fields of an HTTP/1 request or response. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

/* No text in it holds a control character other than tab. */
struct http_head {
	bool is_response;            /* set by the caller */
	const char *method, *target; /* of a request */
	unsigned status;             /* of a response: 100 to 599 */
	const char *version;
	struct {
		struct http_field {
			const char *name, *value; /* the value has no blanks around it */
		} * items;
		size_t count;
	} fields;
	size_t size;    /* of the lines that were parsed, in the end with the empty one */
	size_t scanned; /* how far the search for the next line's end has come */
};

/* Returns 1, or 0 if the head is not complete: then call it again with the same `head` when more
 * has been appended to `data`. `head` starts zeroed but for `is_response`. */
int http_head_parse(struct arena *arena, const char *data, size_t size, size_t max_bytes,
                    struct http_head *head, struct error *err);

/* The value of the first field with this name, or NULL. */
const char *http_head_field(const struct http_head *head, const char *name);

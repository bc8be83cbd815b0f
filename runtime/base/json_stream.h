/* json_stream.h - a JSON text whose large strings are encoded only as it is read.
 *
 * Escaping can make a string six times as long, so the encoded text is never held whole. The bytes
 * of those strings are not copied, and must outlast the stream. */
#pragma once

#include "base/json.h"

#define AUTO_JSON_STREAM __attribute__((cleanup(json_stream_free)))

/* Starts zeroed. */
struct json_stream {
	struct buffer text;  /* all but the large strings; add to it with json.h */
	struct buffer spans; /* those strings, and where each belongs in `text` */

	size_t text_read, spans_read;
	struct buffer piece;
};

/* As emit_bytes, with `suffix` after the data in the same string. */
void json_stream_add_text(struct json_stream *json, const char *key, const char *data, size_t size,
                          const char *suffix);
void json_stream_add_base64(struct json_stream *json, const char *key, const char *data,
                            size_t size);

/* Gives the next piece, which lasts until the next call. Returns its size, or 0 at the end. */
size_t json_stream_next(struct json_stream *json, const char **piece);

/* Writes all the pieces that are left. Sets errno. */
int json_stream_write(struct json_stream *json, int fd);
void json_stream_free(struct json_stream *json);

/* json_stream.c - encoding large strings a piece at a time. */
#include "base/json_stream.h"

#include <string.h>

#include "base/file.h"

enum { PIECE_BYTES = 24 << 10 }; /* a multiple of 3, so that base64 is padded only at its end */

struct span {
	size_t position;
	const char *data; /* what is still to be encoded */
	size_t size;
	bool as_base64;
};

static void add_span(struct json_stream *json, const char *key, struct span span,
                     const char *suffix)
{
	AUTO_BUFFER struct buffer quoted = { 0 };

	emit_text(&quoted, NULL, suffix);
	emit_text(&json->text, key, suffix);
	span.position = json->text.size - quoted.size + 1;
	if (span.size)
		buffer_add(&json->spans, &span, sizeof(span));
}

void json_stream_add_text(struct json_stream *json, const char *key, const char *data, size_t size,
                          const char *suffix)
{
	add_span(json, key, (struct span){ .data = data, .size = size }, suffix);
}

void json_stream_add_base64(struct json_stream *json, const char *key, const char *data,
                            size_t size)
{
	add_span(json, key, (struct span){ .data = data, .size = size, .as_base64 = true }, "");
}

static size_t encode_piece(struct json_stream *json, struct span *span, const char **piece)
{
	size_t size = span->size;

	if (size > PIECE_BYTES)
		size = span->as_base64 ? PIECE_BYTES : utf8_whole_size(span->data, PIECE_BYTES);
	json->piece.size = 0;
	if (span->as_base64)
		emit_base64(&json->piece, NULL, span->data, size);
	else
		emit_bytes(&json->piece, NULL, span->data, size);
	span->data += size;
	span->size -= size;
	json->spans_read += span->size == 0;
	*piece = json->piece.data + 1; /* the quotes are in `text` */
	return json->piece.size - 2;
}

size_t json_stream_next(struct json_stream *json, const char **piece)
{
	struct span *spans = (struct span *)(void *)json->spans.data;
	bool has_span = json->spans_read < json->spans.size / sizeof(*spans);
	size_t end = has_span ? spans[json->spans_read].position : json->text.size;
	size_t size = end - json->text_read;

	if (size == 0)
		return has_span ? encode_piece(json, &spans[json->spans_read], piece) : 0;
	*piece = json->text.data + json->text_read;
	json->text_read = end;
	return size;
}

int json_stream_write(struct json_stream *json, int fd)
{
	AUTO_BUFFER struct buffer gathered = { 0 }; /* so that a small text is one write */
	const char *piece = NULL;

	for (size_t size = 1; size;) {
		size = json_stream_next(json, &piece);
		buffer_add(&gathered, piece, size);
		if (size && gathered.size < PIECE_BYTES)
			continue;
		if (file_write_fd(fd, gathered.data, gathered.size) < 0)
			return -1;
		gathered.size = 0;
	}
	return 0;
}

void json_stream_free(struct json_stream *json)
{
	buffer_free(&json->text);
	buffer_free(&json->spans);
	buffer_free(&json->piece);
	*json = (struct json_stream){ 0 };
}

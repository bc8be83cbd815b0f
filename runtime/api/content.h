/* content.h - the JSON form of bytes and of files.
 *
 * Bytes are a string, or an object with "text" or "base64". Files are an object by path, whose
 * values are bytes that may also say "type", "executable", "size" and "omitted". */
#pragma once

#include "api/document.h"
#include "base/json_stream.h"
#include "engine/transfer.h"

int content_read(struct arena *arena, json_t *value, const char **data, size_t *size,
                 struct error *err);
int content_decode_base64(struct arena *arena, const char *text, const char **data, size_t *size,
                          struct error *err);
void content_write(struct buffer *out, const char *name, const char *data, size_t size);

/* Whether it is UTF-8 with no NUL, and so goes as "text" and not as "base64". */
bool content_is_text(const char *data, size_t size);

/* struct file_entries. An entry that lacks its content is accepted only by the second. */
member_reader content_read_files, content_read_collected;
member_writer content_write_files;

/* Adds "files" and "filesTruncated" to an open object, if any were wanted. */
void content_emit_collected(struct json_stream *out, const struct transfer *transfer);

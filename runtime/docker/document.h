/* document.h - the JSON documents in which Docker describes everything, reached by dotted paths.
 *
 * What is missing, or of another type, reads as "", 0, false or empty, as it does in Go. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "catalog/metadata.h"

json_t *document_get(const json_t *document, const char *path);
const char *document_text(const json_t *document, const char *path);
int64_t document_integer(const json_t *document, const char *path);
bool document_true(const json_t *document, const char *path);

/* The texts stay the document's. */
struct strings document_strings(struct arena *arena, const json_t *document, const char *path);

/* Both take over `value`, and make the objects that lead to `path`. */
void document_set(json_t *document, const char *path, json_t *value);
void document_append(json_t *document, const char *path, json_t *value);

/* Invalid UTF-8 becomes U+FFFD, as it does on its way to Docker. */
json_t *document_string(const char *text);
json_t *document_list(const struct strings *texts);

/* The Config of an image, without the members that it lacks. */
json_t *document_of_configuration(const struct image *image);

/* Whether it is null, false, 0, "" or without members. */
bool document_is_zero(const json_t *value);

/* Appends it on one line, or over many if `indent` is not 0. */
void document_dump(struct buffer *out, const json_t *value, unsigned indent);

/* The keys of an object, in byte order. They stay the object's. */
struct strings document_keys(struct arena *arena, const json_t *object);

/* KEY=VALUE for each member of an object that is a text. */
struct strings document_pairs(struct arena *arena, const json_t *object);

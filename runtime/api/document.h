/* document.h - JSON from outside: parsing it within bounds, and reading objects by a table. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum { DOCUMENT_MAX_DEPTH = 32, DOCUMENT_MAX_VALUES = 100000 };

/* NULL on failure. A byte order mark is passed over, and a repeated key is an error. */
json_t *document_parse(const char *text, size_t size, struct error *err);

/* The member's text, or "" if it is missing or of another type. */
const char *member_text_of(const json_t *object, const char *key);

/* What is read points into the document or the arena, so both must outlast it. */
typedef int member_reader(struct arena *arena, json_t *value, void *field, struct error *err);

/* Writes nothing for a field that is not set. */
typedef void member_writer(struct buffer *out, const char *name, const void *field);

/* A table of these ends with a NULL name. */
struct member {
	const char *name;
	member_reader *read;
	member_writer *write; /* NULL if it is only ever read */
	size_t offset;
};

/* A member that is null counts as absent. One that is unknown fails with the nearest name. */
int document_read(struct arena *arena, json_t *object, const struct member *members, void *target,
                  struct error *err);

/* Reads only what `members` names, and takes that out of `rest`, a shallow copy of an object. */
int document_take(struct arena *arena, json_t *rest, const struct member *members, void *target,
                  struct error *err);
void document_write(struct buffer *out, const struct member *members, const void *source);

/* Fails with "must be WANTED, not a list" or the like. */
int document_mismatch(const json_t *value, const char *wanted, struct error *err);

/* Each with the type of its field. */
member_reader member_text;  /* const char *, with no NUL in it */
member_reader member_texts; /* struct strings */
member_reader member_bool;  /* bool */
member_reader member_count; /* uint32_t */
member_reader member_any;   /* json_t * */
member_writer member_write_text, member_write_texts, member_write_bool, member_write_count;

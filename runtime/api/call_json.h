/* call_json.h - the JSON form of a call, which openapi.json describes as RunRequest. */
#pragma once

#include "api/document.h"
#include "engine/call.h"

/* The `net` of a call that asks for the network in general. admit_call decides what it gets. */
#define CALL_ANY_NETWORK "allowed"

/* `out` starts zeroed, and points into `object` and the arena. */
int call_read(struct arena *arena, json_t *object, struct call *out, struct error *err);

/* The same for a call that need not name a program or an image. */
int call_read_fields(struct arena *arena, json_t *object, struct call *out, struct error *err);

/* Fails for a name, an argument or a variable that is not UTF-8, which JSON would change. */
int call_write(struct buffer *out, const struct call *call, struct error *err);

/* A string with its unit, or a bare number as the command line takes it. */
int call_read_limit(json_t *value, enum limit limit, uint64_t *out, struct error *err);

/* Each with the type of its field. */
member_reader call_read_code;    /* struct request */
member_reader call_read_input;   /* struct call */
member_reader call_read_seconds; /* uint64_t, in milliseconds */
member_reader call_read_wanted;  /* struct strings */

/* `field` is the struct request. */
member_writer call_write_hints;

/* Adds an object of the limits that are in force, in the units of a result. */
void call_emit_limits(struct buffer *out, const struct limits *limits);

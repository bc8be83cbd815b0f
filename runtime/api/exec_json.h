/* exec_json.h - a call in the form of /api/v1/sandbox/exec: one shell command in a thread's
 * session. openapi.json describes it as ExecRequest. */
#pragma once

#include "api/document.h"
#include "engine/call.h"

/* `out` starts zeroed. `tenant` is used if the request names none. */
int exec_read(struct arena *arena, json_t *object, const char *tenant, struct call *out,
              struct error *err);

/* With only the fields that every server of this API knows. A call that needs more is refused. */
int exec_write(struct buffer *out, const struct call *call, struct error *err);

/* Adds the reply's fields to an open object. */
void exec_emit_result(struct json_stream *out, const struct result *result,
                      const struct buffer *output);

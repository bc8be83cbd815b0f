/* batch_json.h - the JSON form of a batch's cases and of their outcomes. */
#pragma once

#include "api/document.h"
#include "engine/batch.h"

/* Appends one case to a struct batch_cases. It points into `value`. */
member_reader batch_read_case;

/* Adds a whole object, which is a result with "case" and perhaps "passed". Without `with_output`,
 * the output is left out and "outputOmitted" says so. */
void batch_emit_outcome(struct json_stream *out, const struct batch_outcome *outcome,
                        bool with_output, enum notice_terms terms);

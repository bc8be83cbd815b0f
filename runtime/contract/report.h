/* report.h - what a program prints for its user, other than its ordinary output. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "contract/result.h"

/* "tuckbox: TEXT" on stderr. Control characters are shown as '?', since the text may hold a name
 * that an untrusted program chose. */
void report_line(const char *fmt, ...) PRINTF_LIKE(1);

/* One such line for each notice. */
void report_notices(const struct result *result);

/* One such line, or the contract's error object on stdout. Returns the exit code. */
int report_failure(const struct error *err, bool json);

/* Writes `json` and a newline to stdout. */
int report_json(struct buffer *json, struct error *err);

/* wording.h - output, verdicts and messages as text for a model. Each adds to `text`. */
#pragma once

#include "contract/result.h"

void wording_end_line(struct buffer *text);

/* A sink for struct streams that keeps both streams in the one buffer that is its context. */
int wording_collect(void *context, int stream, const char *data, size_t size);

/* Only the start and the end of output that is long. */
void wording_add_output(struct buffer *text, const char *data, size_t size);

/* Nothing for a program that exited 0. */
void wording_add_verdict(struct buffer *text, const struct result *result);
void wording_add_notices(struct buffer *text, const struct notices *notices,
                         const struct limits *limits);

/* Leaves out a remedy that needs the command line, which the model lacks. Returns whether it did.
 */
bool wording_add_message(struct buffer *text, const char *message);

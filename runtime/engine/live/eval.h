/* eval.h - running code in an interpreter that a live session keeps. Safe in threads. */
#pragma once

#include "engine/run.h"

#define AUTO_EVALUATION __attribute__((cleanup(evaluation_free)))

struct eval_options {
	const char *context; /* names one of several interpreters of a language; or NULL */
	bool reset;          /* start that interpreter afresh first */
};

/* One form of a result. The program chose both, and `data` may be any bytes. */
struct representation {
	const char *media_type;
	const char *data;
	size_t size;
};

struct rich_result {
	struct representation *items;
	size_t count;
};

/* Starts zeroed. */
struct evaluation {
	struct result result; /* of this turn; the peak of memory is the interpreter's */
	struct {
		struct rich_result *items;
		size_t count;
	} results; /* what was displayed, and then the last expression's value */
	struct {
		const char *name, *message, *traceback; /* all NULL if there was none */
	} exception;
	struct arena arena;
};

/* Like run_request, for a request with a language, code and a session, which it opens if that is
 * not open. Output streams as for a run, and stdin is empty. The timeout, the CPU time and the
 * output limit are this turn's. Reaching one, a signal or cancel_fd interrupts the code, and kills
 * the interpreter if the code does not then stop. */
int eval_request(const struct run *run, const struct eval_options *options, struct evaluation *out,
                 struct error *err);

/* NULL if the result has no such form. */
const struct representation *rich_result_find(const struct rich_result *result,
                                              const char *media_type);

/* Whether JSON carries this form as text, and not as base64. */
bool representation_is_text(const struct representation *form);

/* Adds "results" and "exception" to an open JSON object. */
void evaluation_emit(struct json_stream *json, const struct evaluation *evaluation);
void evaluation_free(struct evaluation *evaluation);

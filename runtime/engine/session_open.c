/* session_open.c - a call that gets a session its sandbox, and runs nothing. */
#include "engine/session_open.h"

#include <stdio.h>

static int describe(const struct execution_site *site, struct result *out, struct error *err)
{
	struct opened_session *opened = site->run->executor->out;

	(void)err;
	snprintf(opened->image, sizeof(opened->image), "%s", site->plan->image.name);
	*out = (struct result){ .limits = site->plan->limits };
	return 0;
}

int session_open(const struct run *run, bool afresh, struct opened_session *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct executor executor = { describe, .out = out };
	struct request request = *run->request;
	struct run opening = *run;

	if (request.code || request.args.count || run->streams.input_size)
		return error_set(
			err, ERROR_INVALID,
			"opening a session runs nothing; name its image, and then use eval");
	if (request.language && language_find(&arena, &run->settings->paths, request.language,
	                                      &(struct language){ 0 }, err) < 0)
		return -1;
	/* An image need not have a command of its own. */
	request.args = (struct strings){ (const char *[]){ "true", NULL }, 1 };
	opening.request = &request;
	opening.executor = &executor;
	opening.opening = afresh ? OPEN_AFRESH : OPEN_AMEND;
	if (run_request(&opening, &out->result, err) < 0)
		return -1;
	if (out->result.status == STATUS_CANCELLED)
		return error_set(err, ERROR_BUSY, "cancelled while waiting for the session's turn");
	return 0;
}

void session_open_emit(struct buffer *json, const char *name, const struct opened_session *opened,
                       enum notice_terms terms)
{
	const uint64_t *limits = opened->result.limits.value;

	emit_text(json, "name", name);
	emit_text(json, "image", opened->image);
	if (limit_in_force(limits[LIMIT_MEMORY]))
		emit_integer(json, "memoryBytes", (int64_t)limits[LIMIT_MEMORY]);
	if (limit_in_force(limits[LIMIT_DISK]))
		emit_integer(json, "diskBytes", (int64_t)limits[LIMIT_DISK]);
	result_emit_notices(json, &opened->result, terms);
}

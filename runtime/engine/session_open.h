/* session_open.h - making a session live, with options that later calls need not repeat. */
#pragma once

#include "engine/run.h"

struct opened_session {
	char image[256];
	struct result result; /* only its limits and notices */
};

/* Like run_request, for a request with a session and no program. Earlier options that it omits stay
 * unless `afresh`. Safe in threads. */
int session_open(const struct run *run, bool afresh, struct opened_session *out, struct error *err);

/* Adds the fields of openapi.json's OpenedSession to an open JSON object. */
void session_open_emit(struct buffer *json, const char *name, const struct opened_session *opened,
                       enum notice_terms terms);

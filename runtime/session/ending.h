/* ending.h - a monitor's account of why a live sandbox has ended, for the session's next result. */
#pragma once

#include "engine/end_note.h"
#include "session/session_sandbox.h"

struct ending {
	const struct lease *lease;
	struct end_note written;
	bool untold; /* `written` is about an earlier sandbox, and no result has said so */
};

struct ending ending_read(const struct lease *lease);

/* Adds the notice about an earlier sandbox, once. */
void ending_tell(struct ending *ending, struct notices *notices);

/* Records what the next result is to say, should the monitor go now. A NULL `reason` is that it was
 * killed. */
void ending_expect(struct ending *ending, const struct session_sandbox *sandbox,
                   uint32_t last_process_id, const char *reason);

/* The reason for which a request to leave, or a call that does not match, ends the sandbox. */
const char *ending_by_request(uint32_t type);
const char *ending_by_call(const struct session_sandbox *sandbox, const char *image,
                           const struct monitor_call *call);

/* end_note.h - why a session's live sandbox ended, kept until a result has said so.
 *
 * A monitor that is killed can write nothing, so it writes that reason in advance. */
#pragma once

#include <stdint.h>

#include "settings/paths.h"

struct end_note {
	uint32_t last_process_id; /* so that no id stands for two processes of a session */
	char reason[256];         /* empty if there is nothing to tell */
};

/* Best effort, all three: a full disk must not keep a sandbox from starting or from ending. */
struct end_note end_note_read(const struct paths *paths, const char *name);
void end_note_write(const struct paths *paths, const char *name, uint32_t last_process_id,
                    const char *reason);
void end_note_remove(const struct paths *paths, const char *name);

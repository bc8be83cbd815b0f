/* pause.h - stopping all of the sandbox's processes, for a caller or for the CPU quota. */
#pragma once

#include "jail/jail.h"

/* Stops or resumes them as the callers' `freezes` and the ration's `held` now say. With `again`,
 * it does not trust them to have stayed stopped. While a caller freezes, nothing runs on return. */
void pause_update(struct jail *jail, bool again);

/* Without a cgroup: the two halves, for one who needs a census that nothing can outrun. */
void pause_begin(struct jail *jail);
void pause_end(struct jail *jail);

/* review.h - which changes are held, and which are summed up.
 *
 * A change is held if it could make something run outside the sandbox with nobody asking for it.
 * It is summed up if it lies in a directory that the host's .gitignore files name, or is git's own
 * data. A pending .gitignore counts for nothing, or a program could hide its changes. */
#pragma once

#include "here/changes.h"

/* Sets `held`, `held_size` and `group_size` of each change. */
void review_changes(struct arena *arena, const struct project *project, struct changes *changes);

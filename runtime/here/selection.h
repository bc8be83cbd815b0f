/* selection.h - the changes that the user's paths name. */
#pragma once

#include "here/changes.h"

/* An absolute path, from the working directory. Only a link that leads into the project from
 * outside is followed. */
const char *selection_resolve(struct arena *arena, const struct project *project, const char *path);

/* Keeps the changes at or below any of `paths`, and all of them if there is none. A path that has
 * no change is an error. Follows review_changes, and sets `named` and clears `group_size` where a
 * path asks for that change itself. */
int selection_keep(struct arena *arena, const struct project *project, const struct strings *paths,
                   struct changes *changes, struct error *err);

/* apply.h - writing pending changes to the host.
 *
 * The upper layers are only read. After a crash, what was written no longer differs from them, so
 * the same call finishes the work. The overlays must not be mounted. */
#pragma once

#include "here/changes.h"

struct applied {
	size_t count;        /* of files and links */
	struct changes left; /* held and not named, or in conflict */
	bool has_conflict;
};

/* With `force`, each change replaces what the host did meanwhile. What this
 * has written is on the disk when it returns. */
int apply_changes(struct arena *arena, const struct project *project, const struct changes *changes,
                  bool force, struct applied *out, struct error *err);

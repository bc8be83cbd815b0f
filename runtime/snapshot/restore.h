/* restore.h - from a snapshot to a directory. */
#pragma once

#include "snapshot/object_store.h"
#include "snapshot/stat_cache.h"

/* Fills a directory that holds at most mount points, and that nobody else writes to meanwhile. The
 * files get the directory's owner. The caller must be able to enter directories of any mode.
 * `memos` learns the new files, so that the next capture need not read them. */
int restore_workspace(int workspace_fd, struct object_store *vault, const struct digest *snapshot,
                      struct memos *memos, struct error *err);

/* restore.h - from a snapshot to a directory. */
#pragma once

#include "snapshot/object_store.h"
#include "snapshot/stat_cache.h"

/* Fills a directory that holds at most mount points, and that nobody else writes to meanwhile. The
 * files get the directory's owner. The caller must be able to enter directories of any mode.
 * `cache` learns the new files, so that the next capture need not read them. */
int restore_workspace(int workspace_fd, struct object_store *objects, const struct digest *snapshot,
                      struct stat_cache *cache, struct error *err);

/* capture.h - from a directory to a snapshot. */
#pragma once

#include "snapshot/head.h"
#include "snapshot/object_store.h"
#include "snapshot/stat_cache.h"

/* Sets the revision's snapshot and sizes, and brings `cache` up to date. The caller must be able to
 * read every file, and nothing may write to the directory meanwhile. Sockets, devices, other
 * mounts and the scripts of running calls are left out. */
int capture_workspace(int workspace_fd, struct object_store *objects, struct stat_cache *cache,
                      struct revision *out, struct error *err);

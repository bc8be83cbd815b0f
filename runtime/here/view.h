/* view.h - what a project's sandbox sees of the host. */
#pragma once

#include "here/project.h"
#include "sandbox/request.h"

/* Adds the mounts, files, user and variables to `request`, and creates the project's caches.
 * /tmp, the home and the like each hold up to `tmpfs_bytes`. */
int view_add(struct arena *arena, const struct project *project, uint64_t tmpfs_bytes,
             struct request *request, struct error *err);

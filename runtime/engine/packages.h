/* packages.h - the packages of a run, as cached read-only layers over its image.
 *
 * Finding a layer takes a few system calls. Making one is the work of tuckbox-package. */
#pragma once

#include "engine/run.h"

/* Replaces each entry that names a requirements.txt or a package.json with its content. Only for a
 * front end whose caller may read the host's files: to packages_add, no entry is ever a path. */
int packages_read_files(struct arena *arena, struct strings *packages, struct error *err);

/* Gives `request` the layers and variables that provide the run's packages on the image of `plan`.
 * What is not cached is installed first, until streams.cancel_fd says otherwise, and with progress
 * on stderr unless the request is foreign. Safe in threads. */
int packages_add(struct arena *arena, const struct run *run, const struct plan *plan,
                 struct request *request, struct error *err);

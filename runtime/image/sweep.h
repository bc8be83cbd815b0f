/* sweep.h - deleting what no name, pin or running command needs any more.
 *
 * A run looks its image up some time before the keeper opens the file, and may install packages in
 * between. So an image whose name went to another stays for a grace period. */
#pragma once

#include "settings/paths.h"

enum { SWEEP_GRACE_S = 15 * 60 };

/* `store_fd` holds the exclusive lock. An image whose digest starts with `no_grace` gets none, so
 * "" is every image; it may be NULL. */
int sweep_store(const struct paths *paths, int store_fd, const char *no_grace, struct error *err);

/* For a command with another purpose, which must not fail for what cannot be deleted. */
void sweep_in_passing(const struct paths *paths, int store_fd);

/* The digest that a link in names/ leads to, or "". */
const char *sweep_named_digest(struct arena *arena, int dir_fd, const char *link);

/* Deletes each directory in `dir` on which nobody holds a flock. */
int sweep_unlocked(const char *dir, struct error *err);

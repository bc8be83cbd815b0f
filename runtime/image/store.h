/* store.h - changing the catalog. Each change is atomic, and none alters a file that a run reads.
 *
 * Names are given in their normal form; catalog/catalog.h has the layout. */
#pragma once

#include "catalog/catalog.h"

/* Creates the store if there is none, and returns a descriptor of it that holds the flock. */
int image_store_lock(const struct paths *paths, int operation, struct error *err);

/* Moves image->path into the store under each of `names`, and with it the files in `layers_dir`,
 * which may be NULL. Both must be on the store's file system, and written through to the disk. */
int image_store_add(const struct paths *paths, const struct image *image,
                    const struct strings *names, const char *layers_dir, struct error *err);

/* Gives the image that is known as `existing`, in any spelling, one more name. */
int image_store_tag(struct arena *arena, const struct paths *paths, const char *existing,
                    const char *name, struct image *out, struct error *err);

/* Removes a name, or every name of a digest, and adds them to `removed`. The image goes with its
 * last name unless it is pinned. */
int image_store_remove(struct arena *arena, const struct paths *paths, const char *typed,
                       struct strings *removed, struct error *err);

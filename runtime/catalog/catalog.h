/* catalog.h - finding the images that this user has. Changing them is the work of image/.
 *
 * Under paths.images:
 *
 *     blobs/DIGEST.sqsh, blobs/DIGEST.meta   an image and its description
 *     names/NAME                             a link to a description
 *     pins/DIGEST.*                          a link to whatever needs that image
 *     layers/DIGEST/                         files that are exported and removed with that image
 *
 * Whoever removes anything holds an exclusive flock on the directory. Readers need no lock. */
#pragma once

#include "catalog/language.h"
#include "catalog/metadata.h"
#include "settings/paths.h"

/* An image that was made with no name is called this and 12 digits of its digest, until it gets
 * one.
 */
#define CATALOG_UNTAGGED "untagged:"

struct images {
	struct image *items;
	size_t count;
};

/* By name, in any of Docker's spellings, or by digest: sha256:HEX, or 12 or more of the digits.
 * Reads the description alone. A miss is ERROR_NOT_FOUND, with the command that provides it. */
int catalog_describe(struct arena *arena, const struct paths *paths, const char *name,
                     struct image *out, struct error *err);

/* The same for an image that is to run, which must be whole and for this machine. On the path of
 * every run. */
int catalog_find(struct arena *arena, const struct paths *paths, const char *name,
                 struct image *out, struct error *err);

/* One item for each name, in order. An image whose description is unreadable has only a name. */
int catalog_list(struct arena *arena, const struct paths *paths, struct images *out,
                 struct error *err);

/* Keeps `image` findable by its digest, whatever becomes of its names, for as long as the file or
 * directory at the absolute path `dependent` exists. */
int catalog_pin(const struct paths *paths, const struct image *image, const char *dependent,
                struct error *err);

/* Once `dependent` is gone. A pin that is not taken off stays until images are next swept. */
void catalog_unpin(const struct paths *paths, const char *digest, const char *dependent);

/* The image that a language's code runs in: its own, or if that is missing one of its other images.
 */
const char *language_image(struct arena *arena, const struct paths *paths,
                           const struct language *language);

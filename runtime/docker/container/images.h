/* images.h - tuckbox's images in Docker's terms. Changing them is left to tuckbox-image. */
#pragma once

#include "docker/container/store.h"

/* Summaries, the newest first. `filters` may be NULL. */
json_t *images_list(struct store *store, const json_t *filters, struct error *err);
json_t *images_inspect(struct store *store, const char *name, struct error *err);

/* These two return the lines that Docker would print, as a list. Progress goes to progress_fd,
 * which may be -1. */
json_t *images_pull(struct store *store, const char *name, int progress_fd, struct error *err);
json_t *images_load(struct store *store, int archive_fd, struct error *err);
int images_tag(struct store *store, const char *name, const char *new_name, struct error *err);

/* Writes the archive of `docker save` to `fd`. */
int images_save(struct store *store, const struct strings *names, int fd, struct error *err);

/* Makes an image as image/derive.h describes. `base` may be "scratch". Returns its id, or NULL. */
const char *images_derive(struct store *store, const char *base, const struct strings *layers,
                          const struct image *description, const struct strings *names,
                          struct error *err);

/* Returns a list of {"Untagged": NAME} and {"Deleted": ID}. */
json_t *images_remove(struct store *store, const char *name, bool force, struct error *err);

/* As Docker shows a name: with its tag, even if that is "latest". NULL if it is no name. */
const char *images_full_name(struct arena *arena, const char *name, struct error *err);

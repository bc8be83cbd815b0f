/* volumes.h - named volumes, under paths.state:
 *
 *     volumes/NAME/           its files
 *     volumes/.records/NAME   its labels, if it has any */
#pragma once

#include "docker/container/store.h"

/* Each returns Docker's document. `body` is that of the create call; a volume that exists stays as
 * it is. `filters` may be NULL. */
json_t *volumes_create(struct store *store, const json_t *body, struct error *err);
json_t *volumes_inspect(struct store *store, const char *name, struct error *err);
json_t *volumes_list(struct store *store, const json_t *filters, struct error *err);

/* Refuses one that a container has. With `force`, a missing one is no error. */
int volumes_remove(struct store *store, const char *name, bool force, struct error *err);

/* Makes a new container's volumes. One that is empty gets what the image has at its target. */
int volumes_prepare(const struct container *container, struct error *err);

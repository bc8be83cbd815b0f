/* create.h - making a container from the body of Docker's create call. */
#pragma once

#include "docker/container/store.h"

/* `name` and `platform` may be "". ERROR_NOT_FOUND means that the image is missing. */
int container_create(struct store *store, const json_t *body, const char *name,
                     const char *platform, struct container *out, struct error *err);

/* Checks that `platform` is "" or this machine's. */
int platform_check(const char *platform, struct error *err);

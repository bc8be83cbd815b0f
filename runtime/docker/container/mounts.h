/* mounts.h - a container's volumes, binds and tmpfs mounts. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/request.h"

/* Checks Docker's four ways to ask for a mount, and fills a new container's `mounts`. */
int mounts_resolve(struct container *container, struct error *err);

/* Adds them all to `request`, whose limits are set. Makes missing volumes. */
int mounts_request(const struct container *container, struct request *request, struct error *err);

int mounts_check_volume_name(const char *name, struct error *err);

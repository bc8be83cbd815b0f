/* diff.h - how a container's root differs from its image. */
#pragma once

#include "docker/container/store.h"

enum diff_kind { DIFF_CHANGED, DIFF_ADDED, DIFF_DELETED };

/* A list of {Path, Kind}. Mounts are not looked at. */
json_t *diff_container(const struct container *container, struct error *err);

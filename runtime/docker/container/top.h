/* top.h - a container's processes, as its own /proc shows them. */
#pragma once

#include "docker/container/store.h"

/* Returns {Titles, Processes}. `ps_args` is "", -ef, aux or -aux. */
json_t *top_list(const struct container *container, const char *ps_args, struct error *err);

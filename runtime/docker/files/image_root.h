/* image_root.h - the files of a container's image, without the container's changes. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

/* The plan of a read-only sandbox of the image, with no network and no mounts. */
int image_root_plan(const struct container *container, struct plan *out, struct error *err);

/* Opens such a sandbox. No command is run in it. */
int image_root_open(const struct container *container, struct sandbox *out, struct error *err);

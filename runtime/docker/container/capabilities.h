/* capabilities.h - --cap-add and --cap-drop. */
#pragma once

#include "docker/container/model.h"

/* Sets the bits of the default capabilities that root is to lack. An unknown name is an error, and
 * so is adding one that is not among the default. */
int capabilities_dropped(const struct container_config *config, uint64_t *out, struct error *err);

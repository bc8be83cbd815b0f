/* resources.h - a container's HostConfig as tuckbox's limits. */
#pragma once

#include "docker/container/model.h"
#include "settings/settings.h"

/* A limit that is not given is the owner's ceiling, and one above that is refused. Wall-clock time
 * and output have no limit. */
int resources_resolve(struct arena *arena, const struct settings *settings,
                      const struct container_config *config, struct limits *limits,
                      struct rlimit_settings *rlimits, struct error *err);

/* How much of its output is kept: 0 for none. */
int resources_log_bytes(const struct settings *settings, const struct container_config *config,
                        uint64_t *out, struct error *err);

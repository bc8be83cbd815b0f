/* resources.h - a container's HostConfig as tuckbox's limits. */
#pragma once

#include "docker/document.h"
#include "settings/settings.h"

/* What it leaves open is the owner's ceiling, and what is above that is refused. Wall-clock time
 * and output have no limit. */
int resources_resolve(struct arena *arena, const struct settings *settings, const json_t *record,
                      struct limits *limits, struct rlimit_settings *rlimits, struct error *err);

/* How much of its output is kept: 0 for none. */
int resources_log_bytes(const struct settings *settings, const json_t *record, uint64_t *out,
                        struct error *err);

/* sources.h - noticing that the files behind a sandbox have changed, without ever blocking.
 *
 * The paths are a caller's, and may be on a mount whose server has gone. */
#pragma once

#include <sys/stat.h>

#include "contract/spec.h"

/* The settings and the profiles that `rules` may have come from. */
void sources_list(struct arena *arena, const char *config_dir, const struct rules *rules,
                  struct strings *out);

/* Differs once one of the files has been edited, or has left the kernel's cache. */
uint64_t sources_stamp(const struct strings *paths);

/* stat(2) from the kernel's cache alone. Fails with EAGAIN where that cannot tell. */
int sources_stat(const char *path, struct statx *out);

/* host_overlay.h - a directory of the host under an overlay, whose upper layer is on the host too.
 */
#pragma once

#include "jail/jail.h"

/* Mounts spec->mounts.items[index] at `place`. Its upper_dir stays locked until the jail exits. */
int host_overlay_mount(struct jail *jail, size_t index, const char *place, struct error *err);

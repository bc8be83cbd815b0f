/* device.h - the host's character devices that a sandbox may be given. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "contract/spec.h"

/* /dev/null and the like, which every sandbox has already. */
bool device_is_harmless(const struct stat *node);

/* Refuses what is no character device, what the caller may not open, what reaches memory or a
 * disk, and the caller's own terminal. It opens nothing, since that can reset the hardware. */
int device_check(struct arena *arena, const char *path, const struct stat *node, struct error *err);

/* Adds copies of the entries of /sys by which libraries find the device and tell its kind. */
void device_add_sysfs(struct arena *arena, dev_t number, struct inner_files *files);

/* read_only_devices.h - devices that a program may not open for writing.
 *
 * A read-only mount does not stop that, and an ordinary user cannot make a node with another mode.
 * So Landlock grants the right to write to every other path. */
#pragma once

#include "base/error.h"
#include "contract/spec.h"

/* For the calling process, which has the sandbox's root and no_new_privs. */
int read_only_devices_enforce(const struct mount_points *mounts, struct error *err);

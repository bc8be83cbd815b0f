/* device_node.h - the node of a host's device in a sandbox. */
#pragma once

#include <sys/stat.h>

#include "jail/jail.h"

/* `tree_fd` is a detached bind of the host's node, which `node` describes. Returns a detached mount
 * of the device that the program can open, and whose owner and mode it cannot change. */
int device_node_lend(const struct jail *jail, const struct mount_point *bind, int tree_fd,
                     const struct stat *node, struct error *err);

/* pasta.h - starting pasta, which turns a sandbox's packets into sockets of the host. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A task of netns.h: makes the sandbox's network device. */
int pasta_make_device(void *unused, struct error *err);

/* Returns its pid once it carries packets. It stays in this process's group, and in its user
 * namespace, which must own the network: AppArmor profiles do not let pasta open another. */
pid_t pasta_start(int namespace_fd, struct error *err);

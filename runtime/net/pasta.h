/* pasta.h - starting pasta, which turns a sandbox's packets into sockets of the host. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Fails with the remedy if pasta is not in PATH. */
int pasta_check_installed(struct error *err);

/* Whether this host has IPv6 that pasta can use. */
bool pasta_has_ipv6(void);

/* Returns its pid once it carries packets. It stays in this process's group, and in its user
 * namespace, which must own the network: AppArmor profiles do not let pasta open another. */
pid_t pasta_start(int namespace_fd, struct error *err);

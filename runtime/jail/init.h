/* init.h - pid 1 of the sandbox, which is also its watchdog. Its end is the end of every other
 * process. */
#pragma once

#include "jail/jail.h"

/* Init mounts /proc and makes the program's user namespace while the jail goes on. */
int init_start(struct jail *jail, struct error *err);
int init_await(struct jail *jail, struct error *err);

/* Sizes the limit on inotify watches, whose file `watches_fd` is or else -1, by the memory limit.
 */
int init_limit_watches(const struct jail *jail, int watches_fd, struct error *err);

/* None of these waits. An order that cannot be sent fails the jail. */
void init_order(struct jail *jail, enum watchdog_message order, const void *body, size_t size);
void init_show_filesystem(struct jail *jail, enum filesystem_role role, int fd);

/* `fds` is NULL but for the one call that hands over its listener and its cgroup namespace. */
void init_show_task(struct jail *jail, const struct task *task, const int fds[2]);

/* Returns when no process of the sandbox is left. */
void init_end(struct jail *jail);

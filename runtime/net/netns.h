/* netns.h - acting in a sandbox's network namespace from outside it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Joins the user namespace that owns the sandbox's network, which gives an ordinary user the right
 * to enter and change that. The process must have one thread. */
int netns_join_owner(int owner_fd, struct error *err);

/* Moves the calling thread into the namespace for good. */
int netns_enter(int namespace_fd, struct error *err);

typedef int netns_task(void *context, struct error *err);

/* Runs the task in a thread that enters the namespace, since an ordinary user who enters cannot
 * come back. A socket stays in the namespace in which it was made. With -1 for
 * `namespace_fd`, the thread stays where it is, and the task may make a namespace. */
int netns_run(int namespace_fd, netns_task *task, void *context, struct error *err);

/* For a task: a socket of `type` on NET_SERVICE_ADDRESS, listening if it is a stream. */
int netns_listen(int type, uint16_t port, struct error *err);

/* owner.h - creating files in a container from outside, as the one who owns its files. */
#pragma once

#include "sandbox/sandbox.h"

/* What root creates from now on belongs to the container. Changes nothing for an ordinary user. */
int owner_act_as(const struct sandbox *sandbox, struct error *err);
void owner_leave(void);

/* Also lets this process past the modes of the container's files. There is no way back. */
int owner_become(const struct sandbox *sandbox, struct error *err);

/* mkdir -p, and open as O_PATH. Links resolve as if root_fd were the root. */
int owner_make_dirs(int root_fd, const char *path);

/* A working directory that cannot be made is no error here, but when a command needs it. */
int owner_make_workdir(const struct sandbox *sandbox, const char *path, struct error *err);

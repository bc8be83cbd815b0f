/* program.h - the last steps before a command starts in a container, which need its files. */
#pragma once

#include "sandbox/sandbox.h"

#define PROGRAM_DEFAULT_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Gives `command` the ids of USER[:GROUP] and, unless it has one, that user's HOME. */
int program_set_user(struct arena *arena, const struct sandbox *sandbox, const char *user,
                     struct command *command, struct error *err);

/* Fails as runc does if the working directory or the program is not there. Docker's clients take
 * the exit codes 126 and 127 from these words. */
int program_check(const struct sandbox *sandbox, const struct command *command, struct error *err);

/* Adds NAME=VALUE unless `env` has that name. */
void variable_offer(struct arena *arena, struct strings *env, const char *assignment);

/* Sets each NAME=VALUE of `items` in `env`. A bare NAME unsets. */
void variables_apply(struct arena *arena, struct strings *env, const struct strings *items);
int variables_check(const struct strings *items, struct error *err);

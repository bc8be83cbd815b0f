/* launch.h - starting commands, ahead of time where that is possible. */
#pragma once

#include "base/channel.h"
#include "jail/jail.h"

/* Confines a process for the first command. In a spare it goes on to be spec->prestart. */
int launch_ahead(struct jail *jail, struct error *err);

/* Starts an interpreter for the next command, once the sandbox has nothing else that could change
 * what that reads. Returns when to call it again. */
uint64_t launch_tick(struct jail *jail, uint64_t now_us);

/* Answers JAIL_START. */
int launch_command(struct jail *jail, struct caller *caller, const struct message *request,
                   struct error *err);

/* jails.h - the jails that the keeper has started. */
#pragma once

#include "keeper/keeper.h"

/* The new jail holds its first channel. As a spare it also points to `cached`. */
struct jail_entry *jails_start(struct keeper *keeper, struct cached_spec *cached, bool spare,
                               struct error *err);

/* Gives up the channel, to a caller or to be closed, which ends the jail. */
int jails_take_channel(struct jail_entry *jail);

/* Handles the exit of a child, which is `clean` if it exited with 0. Returns whether it was a jail.
 */
bool jails_reap(struct keeper *keeper, pid_t pid, bool clean);
bool jails_has_name(const struct keeper *keeper, const char *name);

/* Ends every jail, whoever has a channel to it. */
void jails_end_all(struct keeper *keeper);

/* limits.h - which means enforces each limit on this host. */
#pragma once

#include "jail/jail.h"

/* Refuses a limit that nothing here can enforce. */
int limits_check(struct jail *jail, struct error *err);

/* Fills the result's `limits` and `by`. */
void limits_describe(const struct jail *jail, const struct command *command, struct result *out);

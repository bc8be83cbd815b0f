/* seccomp.h - preparing and loading the profile's filter. */
#pragma once

#include "jail/jail.h"

/* Makes jail->program, which sends init what jail->filter refuses. */
int seccomp_prepare(struct jail *jail, struct error *err);

/* In the process that is to be filtered. Returns the listener. */
int seccomp_load(const struct jail *jail, struct error *err);

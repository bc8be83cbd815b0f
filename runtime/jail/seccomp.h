/* seccomp.h - preparing and loading the profile's filter. */
#pragma once

#include "jail/jail.h"

/* Makes jail->program, which sends init what jail->filter refuses. */
int seccomp_prepare(struct jail *jail, struct error *err);

/* In the task's process. Adds the rules that depend on its ids, and returns the listener. */
int seccomp_load(const struct jail *jail, const struct task *task, struct error *err);

/* memory.h - holding the sandbox to its memory limit, and to the user-wide cap.
 *
 * The figures come from the sandbox's cgroup, or else from the watchdog. */
#pragma once

#include "jail/jail.h"

/* Ends the largest task, or its largest process, if the sandbox is over a limit. Returns when to
 * call it again. */
uint64_t memory_tick(struct jail *jail, uint64_t now_us);
void memory_hear_reading(struct jail *jail, const struct reading *reading);
void memory_hear_victim(struct jail *jail, const struct victim *victim);

/* A program is about to start. */
void memory_wake(struct jail *jail, uint64_t now_us);

/* The keeper has seen the host's memory rise. */
void memory_stir(struct jail *jail);

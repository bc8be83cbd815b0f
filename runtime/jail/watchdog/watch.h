/* watch.h - when to look at the sandbox's memory and disk, and what to do about them. */
#pragma once

#include "jail/jail.h"

/* Ends the largest task if the sandbox is over a limit. Returns when to call it again. */
uint64_t watch_tick(struct jail *jail, uint64_t now_us);

/* A program is about to start. */
void watch_wake(struct jail *jail, uint64_t now_us);

/* The keeper has seen the host's memory rise. */
void watch_stir(struct jail *jail);

/* Takes a reading now, and acts on it. */
void watch_read(struct jail *jail);

/* starter.h - what the keeper has from whoever happened to start it, and must not hand on. */
#pragma once

#include <stdbool.h>

/* Puts back what a process can put back by itself. */
void starter_forget(void);

/* Whether the peer of `fd` has a higher hard rlimit or priority than this process can ever get. */
bool starter_limits_below_peer(int fd);

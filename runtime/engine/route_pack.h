/* route_pack.h - turning what a run takes from this host into a call that can leave it. */
#pragma once

#include "engine/call.h"

/* Reads stdin to its end, the files of --copy and the variables that have no value. What cannot
 * travel, such as a bind, is refused by name. */
int route_pack(struct arena *arena, const struct run *run, struct merge *merge, struct call *out,
               struct error *err);

/* Fails if the bounds of a transfer left out a file or its content. */
int route_check_whole(const struct transfer *transfer, struct error *err);

/* loop.h - the keeper's one loop. */
#pragma once

#include "keeper/keeper.h"

/* Returns when the keeper is idle or has been told to stop, and all of its children are gone. */
int keeper_loop_run(struct keeper *keeper, struct error *err);

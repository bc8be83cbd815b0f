/* templates.h - the templates that callers have made, kept for the runs that may share them. */
#pragma once

#include "keeper/keeper.h"

int templates_serve_find(struct keeper *keeper, const struct client *client, uint64_t room_bytes,
                         struct error *err);
int templates_serve_keep(struct keeper *keeper, struct client *client, struct error *err);
int templates_serve_drop(struct keeper *keeper, const struct client *client, struct error *err);

/* Drops those that have not been used for long, and the oldest until the rest fit in `room_bytes`.
 * Returns what the rest take. */
uint64_t templates_trim(struct keeper *keeper, uint64_t room_bytes);

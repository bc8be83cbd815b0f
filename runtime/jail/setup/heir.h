/* heir.h - orders from the keeper, and the heir that waits for the next. See contract/setup.h. */
#pragma once

#include "jail/jail.h"

/* Sets jail->order and jail->first_channel. */
int heir_take_order(struct jail *jail, struct error *err);

/* Leaves an heir if the order asks for one. It returns in the heir too, once that has an order. */
int heir_leave(struct jail *jail, struct error *err);

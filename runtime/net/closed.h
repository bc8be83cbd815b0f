/* closed.h - the addresses that a sandbox does not reach unless its owner says so. */
#pragma once

#include "settings/destination.h"

/* Loopback, private, link-local and other ranges that are not the public internet. */
void closed_add_fixed(struct arena *arena, struct destinations *list);

/* The addresses that this host has now, other than those that `list` covers already. */
int closed_add_own(struct arena *arena, struct destinations *list, struct error *err);

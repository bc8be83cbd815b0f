/* firewall.h - the rules that keep an outbound sandbox from closed addresses.
 *
 * They sit in the sandbox's own namespace, where the program has no power to change them. Routes
 * would not do: a socket that is bound to a device goes past those. */
#pragma once

#include "net/ruleset.h"

/* What passes whatever is closed: the sandbox's own traffic, and what the owner opened. */
void firewall_add_open(struct arena *arena, const struct destinations *open,
                       struct packet_rules *rules);

/* The rules point into `closed`. */
void firewall_add_closed(struct arena *arena, const struct destination *closed, size_t count,
                         struct packet_rules *rules);

/* A task of netns.h. Its context is a struct packet_rules. */
int firewall_apply(void *rules, struct error *err);

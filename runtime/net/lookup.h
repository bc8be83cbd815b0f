/* lookup.h - host name lookups that many connections share. Safe in threads. */
#pragma once

#include "settings/destination.h"

/* Appends the addresses of host->name, with its port. Callers that ask for a name while its lookup
 * is in flight wait for that one, and its outcome is cached briefly. */
int lookup_host(struct arena *arena, const struct destination *host, struct destinations *out,
                struct error *err);

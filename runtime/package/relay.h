/* relay.h - an installer's only way out: a read-only view of the indexes, on its loopback.
 *
 * Install scripts are untrusted. Since TLS, proxies and credentials all stay on this side, they
 * have no secret to find, and can neither publish nor reach another host. */
#pragma once

#include "package/fetch.h"
#include "package/links.h"
#include "sandbox/sandbox.h"

struct relay {
	struct upstream upstream;
	struct links links;
	const struct strings *folder_suffixes;
	pthread_mutex_t lock; /* of `trouble` */
	struct error trouble;
	_Atomic size_t held_bytes; /* of the pages that wait to be rewritten */
};

/* Serves until the process exits, so `relay` and all that it is given must last as long. */
int relay_start(struct arena *arena, struct relay *relay, const struct sandbox *sandbox,
                struct error *err);

/* What last went wrong on this side, which the installer saw only as a status. Empty if nothing. */
struct error relay_trouble(struct relay *relay);

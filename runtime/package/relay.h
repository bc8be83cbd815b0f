/* relay.h - an installer's only way out: a read-only view of the indexes, on its loopback.
 *
 * Install scripts are untrusted. Since TLS, proxies and credentials all stay on this side, they
 * have no secret to find, and can neither publish nor reach another host. The relay parses what
 * they and the indexes send, so it is a confined process. */
#pragma once

#include "base/confine.h"
#include "package/fetch.h"
#include "sandbox/sandbox.h"

#define AUTO_RELAY __attribute__((cleanup(relay_stop)))

struct relay {
	struct confined_child child;
	struct error *last_error; /* in memory that is shared with the child */
};

int relay_start(const struct settings *settings, const struct installer *installer,
                const struct indexes *indexes, const struct sandbox *sandbox, struct relay *out,
                struct error *err);

/* Adds to `err` what last went wrong in the relay, which the installer saw only as a status. */
int relay_explain(const struct relay *relay, struct error *err);
void relay_stop(struct relay *relay);

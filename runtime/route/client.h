/* client.h - one HTTP exchange with a provider. Nothing is ever sent twice. */
#pragma once

#include "base/buffer.h"
#include "settings/route_settings.h"

struct client_exchange {
	const struct provider *provider;
	const char *path;
	const struct buffer *body; /* JSON to post, or NULL for GET */
	uint64_t timeout_ms;       /* 0 is none */
	int cancel_fd;             /* the exchange ends when this hangs up; or -1 */

	/* Gets the body of a 200 reply as it comes. */
	int (*take)(void *context, const char *data, size_t size, struct error *err);
	void *context;
};

/* Any other reply is an error with the provider's reason. Where the provider could not be reached
 * or broke off, errnum is EREMOTEIO; where the time ran out after the request was sent, ETIME. */
int client_perform(const struct client_exchange *exchange, struct error *err);

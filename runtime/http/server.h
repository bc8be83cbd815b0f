/* server.h - the state that all connections share, and the server's life. */
#pragma once

#include "api/admit.h"
#include "http/connections.h"
#include "http/listener.h"
#include "http/metrics.h"
#include "http/queue.h"
#include "http/tokens.h"

struct server {
	struct settings settings;
	_Atomic uint64_t good_build; /* the last build_stamp() with which it is known to work */
	struct grant grant;          /* but for the tenant, which is the token's */
	struct tokens tokens;
	struct listener listener;
	struct connections connections;
	struct queue runs;
	struct queue batches; /* bounds the replies that are being gathered */
	struct queue admin;   /* listings and the like, which must not wait for the runs */
	struct metrics metrics;
	atomic_bool draining;
	bool is_private; /* see private.h; set before server_open */
};

/* `address` may be NULL, for that of the settings. */
int server_open(struct arena *arena, const char *address, struct server *server, struct error *err);

/* Serves until SIGTERM or SIGINT, then finishes the requests that it has accepted. A second signal
 * cancels those. */
int server_run(struct server *server, struct error *err);

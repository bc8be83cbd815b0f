/* fetch.h - one GET or HEAD on an installer's behalf, with the host's credentials, proxy and CA. */
#pragma once

#include <curl/curl.h>

#include "base/confine.h"
#include "package/indexes.h"
#include "settings/destination.h"

struct upstream {
	const struct indexes *indexes;
	struct destinations open;    /* closed addresses that any request may go to */
	struct confined_paths files; /* of the host, that fetch_run expects to find */
	bool ca_is_directory;
};

struct fetch {
	CURL *curl; /* which keeps its connections from one fetch to the next */
	const struct upstream *upstream;
	const char *url;    /* afterwards, where the redirects led */
	const char *accept; /* or NULL */
	bool head_only, compress;
	/* Gets the body of the final answer. Returns -1 to give up. */
	int (*sink)(void *context, const char *data, size_t size);
	void *context;
};

/* Opens the owner's ranges, and the addresses of the host's proxies. */
int upstream_prepare(struct arena *arena, const struct indexes *indexes, const struct strings *open,
                     struct upstream *out, struct error *err);

/* An index's own host may be anywhere. Any other, which a link or a redirect led to, may not be
 * at a closed address and gets no credentials. Any HTTP status is a success. */
int fetch_run(struct arena *arena, struct fetch *fetch, struct error *err);

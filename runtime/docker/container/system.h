/* system.h - Docker's reports on the engine, the host and a container's use of it. */
#pragma once

#include "contract/protocol.h"
#include "docker/container/store.h"

/* The release of Docker whose behaviour is followed. Clients compare these. */
#define DOCKER_VERSION "28.2.0"
#define DOCKER_BUILD "tuckbox-" TUCKBOX_VERSION
#define API_VERSION "1.50"
#define API_MIN_VERSION "1.24"

enum { STATS_FIRST_PAUSE_MS = 200, STATS_PAUSE_MS = 1000 };

json_t *system_version(void);
json_t *system_info(struct store *store, struct error *err);

/* The columns of /proc/net/dev: eight for what was received, and eight for what was sent. */
enum { TRAFFIC_RECEIVED = 0, TRAFFIC_SENT = 8, TRAFFIC_COUNT = 16 };

struct stats {
	struct usage usage; /* all zeros for a stopped container */
	uint64_t limit_bytes;
	bool has_network; /* of its own, besides loopback */
	uint64_t traffic[TRAFFIC_COUNT];
	uint64_t clock_us; /* monotonic */
	int64_t time_ns;   /* 0: no sample was taken */
};

int system_sample(const struct container *container, struct stats *out, struct error *err);

/* Docker's document for a sample. `earlier` may be zeroed. */
json_t *system_stats(const struct container *container, const struct stats *sample,
                     const struct stats *earlier);

/* monitor_protocol.c - what a container's monitor and its callers must agree on. */
#include "docker/container/monitor_protocol.h"

#include <stdio.h>

struct daemon container_daemon(struct store *store, const char *id)
{
	struct daemon daemon = {
		.title = arena_format(&store->arena, "the monitor of container %.12s", id),
		.dir = arena_format(&store->arena, "%s/containers", store->settings.paths.runtime),
		.silence_ms = MONITOR_SILENCE_MS,
	};

	snprintf(daemon.name, sizeof(daemon.name), "%s", id);
	return daemon;
}

int container_refuse_across_versions(const struct container *container, uint32_t type,
                                     struct error *err)
{
	if (type != CONTAINER_BORROW && type != CONTAINER_RESTART && type < CONTAINER_PAUSE &&
	    (type != CONTAINER_START || container_is_running(container)))
		return 0;
	error_set(err, ERROR_UNSUPPORTED,
	          "container %s was started by another version of tuckbox; run `docker %s %s`",
	          container->name, container->config.auto_remove ? "stop" : "restart",
	          container->name);
	err->errnum = EPROTO;
	return -1;
}

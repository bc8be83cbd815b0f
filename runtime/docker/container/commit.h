/* commit.h - making an image of a container. */
#pragma once

#include "docker/container/store.h"

struct commit_request {
	const char *name, *author, *comment; /* each may be "" */
	const json_t *config;                /* fields that replace the container's; may be NULL */
	struct strings changes;              /* each has lines of a Dockerfile; see instruction.h */
};

/* Returns the new image's id, or NULL. The container is frozen while its files are copied. */
const char *commit_container(const struct container *container,
                             const struct commit_request *request, struct error *err);

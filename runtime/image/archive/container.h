/* container.h - a container image: a configuration and layers, in an untrusted directory.
 *
 * oci.c and saved.c read the two ways in which such a directory lists them. */
#pragma once

#include <jansson.h>

#include "image/archive/budget.h"
#include "image/job.h"

struct container_source {
	struct job *job;
	int dir_fd;
	struct unpack_budget *budget;
};

struct container_blob {
	const char *path;
	const char *digest; /* in hex; NULL if only the configuration tells it */
};

struct container {
	struct strings names; /* normalised */
	const char *ref;      /* as an OCI layout has it, often a bare tag; otherwise NULL or "" */
	struct container_blob config;
	struct {
		struct container_blob *items;
		size_t count;
	} layers;
};

struct containers {
	struct container *items;
	size_t count;
};

/* List the images in an OCI layout that are for the job's architecture, and those that `docker
 * save` wrote. Both return 0 if the directory is something else, and 1 if not. */
int oci_list(const struct container_source *source, struct containers *out, struct error *err);
int saved_list(const struct container_source *source, struct containers *out, struct error *err);

/* Checks the digest, if there is one. Returns NULL on failure. */
json_t *container_read_json(const struct container_source *source,
                            const struct container_blob *blob, struct error *err);

/* The hex of "sha256:HEX", or NULL on failure. */
const char *container_digest(struct arena *arena, const json_t *value, struct error *err);

/* What a configuration says of how the image runs. */
int container_describe(struct arena *arena, const json_t *config, struct image *out,
                       struct error *err);

int container_import(const struct container_source *source, const struct container *container,
                     struct error *err);

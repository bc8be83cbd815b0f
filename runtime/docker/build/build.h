/* build.h - making an image by a Dockerfile, for `docker build` and POST /build alike. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/streams.h"

/* It needs libarchive and libsquashfuse, whose loading would slow every other command. */
#define BUILD_PROGRAM "tuckbox-docker-build"

/* A text that was not given is "". */
struct build_request {
	const char *context_dir; /* or NULL */
	int context_fd;          /* without context_dir: a file with a tar, or a lone Dockerfile */
	const char *dockerfile;  /* its path in the context */
	int dockerfile_fd;       /* read in place of that, unless it is -1 */
	const char *ignore_file; /* a host path that, if it exists, replaces .dockerignore */
	struct strings tags;
	struct strings arguments, labels; /* NAME=VALUE */
	const char *target, *network, *platform;
	bool pull, no_cache;
	struct streams streams; /* for progress, and the output of RUN */
	/* Optional, and called with streams.context: before the last lines of progress, and when a
	 * RUN has failed. */
	void (*on_image)(void *context, const char *digest);
	void (*on_failed_run)(void *context, int exit_code);
};

/* Call it through scratch_run, which gives `dir`. Returns the image's digest, or NULL. No name
 * changes before the image is whole. */
const char *build_dockerfile(struct store *store, const struct build_request *request,
                             const char *dir, struct error *err);

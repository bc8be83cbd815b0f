/* dockerfile_build.h - `tuckbox image build DIR`, which leaves the work to `tuckbox docker build`.
 */
#pragma once

#include "image/job.h"

/* Texts are NULL unless they were given. */
struct dockerfile_options {
	const char *file, *target, *network;
	struct strings tags, arguments;
	bool pull, no_cache, quiet;
};

/* Whether the options, or else the directory `word`, call for a Dockerfile and not a recipe. */
bool dockerfile_build_is_meant(struct job *job, const char *word,
                               const struct dockerfile_options *options);

/* `dir` may be "-" for stdin. Without a `name` or a tag, the image is called as the directory is.
 */
int dockerfile_build(struct job *job, const char *dir, const char *name,
                     const struct dockerfile_options *options, struct error *err);

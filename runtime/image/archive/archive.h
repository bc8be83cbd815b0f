/* archive.h - reading and writing all that is not squashfs, which the minimal build cannot do. */
#pragma once

#include "image/job.h"

/* `fd` is a tar file or a directory, which holds a root file system, an OCI layout or the output of
 * `docker save`. `name` is normalised, or NULL for the names that the last two may carry. */
int archive_import(struct job *job, int fd, const char *name, struct error *err);

/* Writes the images as `docker save` does, each under the name by which it was found. */
int archive_save(struct job *job, const struct images *images, int fd, struct error *err);

/* Fails in the minimal build. */
int archive_check_support(struct error *err);

static inline int archive_fail_unnamed(struct error *err)
{
	return error_set(err, ERROR_INVALID,
	                 "it carries no name; use: tuckbox image import FILE NAME");
}

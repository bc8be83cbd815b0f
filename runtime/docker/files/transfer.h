/* transfer.h - files into and out of a container, running or not.
 *
 * The container is frozen meanwhile. So an archive always passes through a spool file: were it
 * streamed, `docker cp C:/a - | docker exec -i C tar x` would wait for itself. */
#pragma once

#include "docker/container/store.h"

/* Go's bits for the kinds of file, as they stand in "mode". */
#define GO_MODE_DIR ((json_int_t)1 << 31)
#define GO_MODE_SYMLINK ((json_int_t)1 << 27)

/* An empty file with no name, on the disk of the state directory. */
int transfer_spool(const struct store *store, struct error *err);

/* The content of X-Docker-Container-Path-Stat. A final link is followed only if a slash follows it.
 * A missing path is ERROR_NOT_FOUND. */
json_t *transfer_stat(const struct container *container, const char *path, struct error *err);

/* Fills the spool and rewinds it, and returns the same as transfer_stat. The top entry is called
 * `archived_name`, or if that is NULL as `path` ends. */
json_t *transfer_out(const struct container *container, const char *path, const char *archived_name,
                     int spool_fd, struct error *err);

/* Fills the spool with the whole root, less its mounts and generated files, and rewinds it. */
int transfer_export(const struct container *container, int spool_fd, struct error *err);

/* Unpacks the whole spool into a directory that exists. */
int transfer_in(const struct container *container, const char *path, int spool_fd,
                struct error *err);

/* The last name in `path`, and what precedes it. "a/b/" ends in "b"; "a/." and "/" in ".". */
const char *path_base(struct arena *arena, const char *path);
const char *path_parent(struct arena *arena, const char *path);

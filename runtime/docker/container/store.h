/* store.h - where containers are kept, under paths.containers:
 *
 *     ID/           the record, the logs, and in files/ the root's writes and anonymous volumes
 *     names/NAME    a link to ID
 *     removed/ID/   being created or deleted, by whoever has a flock on it
 *
 * Once a container exists, only its monitor changes the record. The monitor keeps a flock on the
 * directory, by which readers tell whether a record that says "running" is still true. */
#pragma once

#include "docker/container/model.h"
#include "settings/settings.h"

#define AUTO_CONTAINER __attribute__((cleanup(container_close)))
#define CONTAINER_NONE ((struct container){ .dir_fd = -1 })
#define AUTO_STORE __attribute__((cleanup(container_store_close)))

struct store {
	struct arena arena; /* for all that one command or request needs */
	struct settings settings;
	const char *path;
	int fd;
};

/* `store` starts zeroed. */
int container_store_open(struct store *store, struct error *err);
void container_store_close(struct store *store);

/* The ids of all containers. */
int container_store_list(struct store *store, struct strings *ids, struct error *err);

/* Deletes from removed/ what a killed process left, and records that have lingered long enough. */
void container_store_sweep(struct store *store);

/* Gives a new container its directory and its name. */
int container_add(struct container *container, struct error *err);

/* By name, by id or by the start of one id. A miss is ERROR_NOT_FOUND. */
int container_find(struct store *store, const char *reference, struct container *out,
                   struct error *err);

/* The same, but it also finds one that removed itself a moment ago. */
int container_find_recent(struct store *store, const char *reference, struct container *out,
                          struct error *err);
void container_close(struct container *container);

/* For the monitor: locks the container's directory, and keeps the lock until container_close. */
int container_adopt(struct store *store, const char *id, struct container *out, struct error *err);

/* Whether a monitor has that lock. */
bool container_has_monitor(const struct container *container);

/* Saving a running container also reserves the disk space that saving its exit will need. */
int container_save(const struct container *container, struct error *err);
void container_set_exited(struct container *container, int exit_code, const char *why);

/* Replaces a file in its directory atomically, without fsync. Takes over `document`. */
int container_write(const struct container *container, const char *file, json_t *document,
                    struct error *err);

/* For the monitor. A failure leaves the old name. */
int container_rename(struct container *container, const char *name, struct error *err);

/* Frees its name and deletes its files. With `linger`, container_find_recent still finds it. */
int container_delete(struct container *container, bool linger, struct error *err);

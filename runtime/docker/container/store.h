/* store.h - where containers are kept, under paths.state:
 *
 *     containers/ID/           the record, the logs, the root's writes and the holder's socket
 *     containers/names/NAME    a link to ID
 *     containers/removed/ID/   on its way out
 *
 * A record is what `docker inspect` prints. Once a container exists, only its holder, which keeps
 * a flock on its directory, changes it. */
#pragma once

#include "docker/document.h"
#include "settings/settings.h"

#define AUTO_CONTAINER __attribute__((cleanup(container_close)))
#define CONTAINER_NONE ((struct container){ .dir_fd = -1 })
#define AUTO_STORE __attribute__((cleanup(store_close)))

enum { ID_SIZE = 64, SHORT_ID_SIZE = 12 };

struct store {
	struct arena arena; /* for all that one command or request needs */
	struct settings settings;
	const char *path;
	int fd;
};

struct container {
	struct store *store;
	const char *id, *name;
	const char *path; /* of its directory */
	int dir_fd;
	json_t *record;
	bool removed; /* only its exit code and its logs are left, and not for long */
};

/* `store` starts zeroed. */
int store_open(struct store *store, struct error *err);
void store_close(struct store *store);

/* The ids of all containers. */
int store_list(struct store *store, struct strings *ids, struct error *err);

/* Deletes what has been in removed/ for long enough. */
void store_sweep(struct store *store);

/* Gives the container that `record` describes its directory and its name. */
int container_add(struct store *store, json_t *record, struct container *out, struct error *err);

/* By name, by id or by the start of one id. A miss is ERROR_NOT_FOUND. */
int container_find(struct store *store, const char *reference, struct container *out,
                   struct error *err);

/* The same, but it also finds one that removed itself a moment ago. */
int container_find_recent(struct store *store, const char *reference, struct container *out,
                          struct error *err);
void container_close(struct container *container);

/* For the holder, which was handed its container's locked directory. */
int container_adopt(struct store *store, const char *id, int dir_fd, struct container *out,
                    struct error *err);
int container_save(const struct container *container, struct error *err);
void container_set_exited(struct container *container, int exit_code, const char *why);

/* Replaces a file in its directory at one stroke, without waiting for the disk. */
int container_write(const struct container *container, const char *file, const json_t *document,
                    struct error *err);

/* Frees its name and deletes its files. With `linger`, container_find_recent still finds it. */
int container_delete(struct container *container, bool linger, struct error *err);

/* ID_SIZE random hex digits. */
char *id_new(struct arena *arena);
bool id_is_whole(const char *text);

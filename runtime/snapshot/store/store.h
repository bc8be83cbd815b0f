/* store.h - where sessions are kept: named values in folders, with locks and compare-and-set.
 *
 * Folders and names are made by tuckbox from fixed words and hex digits, never from what a user
 * typed. After a failure a store is good only for closing. */
#pragma once

#include "base/buffer.h"
#include "settings/settings.h"

#define AUTO_STORE __attribute__((cleanup(store_close)))

enum {
	STORE_MAX_BYTES = 7 << 19, /* of a value: under the 4 MiB packet of the strictest MySQL */
	STORE_MAX_LOCKS = 4,
	STORE_ABSENT = 0, /* what the calls that may find nothing return, or else 1 or -1 */
};

/* Starts zeroed, which is closed. */
struct store {
	const struct store_driver *driver;
	void *state; /* the driver's */
	struct arena arena;
	struct store_address address;
	const char *password; /* or NULL */
	const char *owner;    /* who holds the locks that are taken here */
	uint64_t timeout_ms;  /* of a lock that is not renewed, and of any wait for the server */
	uint64_t renewed_us;
	char locks[STORE_MAX_LOCKS][80];
	size_t lock_count;
};

/* Each does what the function of its name below does. A write must fail if a lock was lost. */
struct store_driver {
	int (*open)(struct store *store, struct error *err);
	void (*close)(struct store *store);
	int (*get)(struct store *store, const char *folder, const char *name, struct buffer *out,
	           struct error *err);
	int (*put)(struct store *store, const char *folder, const char *name,
	           const struct buffer *value, struct error *err);
	int (*swap)(struct store *store, const char *folder, const char *name,
	            const struct buffer *old, const struct buffer *value, struct error *err);
	int (*remove)(struct store *store, const char *folder, const char *name, struct error *err);
	int (*list)(struct store *store, const char *folder, struct arena *arena,
	            struct strings *out, struct error *err);
	int (*sweep)(struct store *store, const char *folder, struct error *err); /* may be NULL */
	int (*sync)(struct store *store, struct error *err);                      /* may be NULL */
	int (*try_lock)(struct store *store, const char *name, struct error *err);
	int (*unlock)(struct store *store, const char *name, struct error *err);
	int (*is_locked)(struct store *store, const char *name, struct error *err);
	int (*renew)(struct store *store, struct error *err); /* NULL if locks never expire */
	/* Returns the setting that the server needs to survive a crash, or NULL. May be NULL. */
	const char *(*advise)(struct store *store);
};

extern const struct store_driver store_directory, store_redis, store_mysql;

/* Opens the store that the settings name. A lock that was left behind by the same `owner` can be
 * taken at once, so no two live processes may give the same one. */
int store_open(const struct settings *settings, const char *owner, struct store *out,
               struct error *err);

/* Opens a directory as a store, and creates it if need be. */
int store_open_directory(const char *path, struct store *out, struct error *err);

/* Gives up its locks. What was not synced may be dropped. */
void store_close(struct store *store);

/* Replaces the content of `out`. */
int store_get(struct store *store, const char *folder, const char *name, struct buffer *out,
              struct error *err);

/* These two have taken effect, durably, after the next store_sync or store_swap. Only the holder of
 * a lock that covers a name may write it. */
int store_put(struct store *store, const char *folder, const char *name, const struct buffer *value,
              struct error *err);
int store_remove(struct store *store, const char *folder, const char *name, struct error *err);
int store_sync(struct store *store, struct error *err);

/* Syncs, then sets the value, atomically and durably, if it still is `old`; NULL is absent.
 * Returns whether it was. */
int store_swap(struct store *store, const char *folder, const char *name, const struct buffer *old,
               const struct buffer *value, struct error *err);

/* May include the leftovers of writes that were cut short, which can be removed like any name. */
int store_list(struct store *store, const char *folder, struct arena *arena, struct strings *out,
               struct error *err);

/* Removes those leftovers. For a nested folder, the caller holds the lock that covers it. */
int store_sweep(struct store *store, const char *folder, struct error *err);

/* Returns whether the lock was free. It ends with its process, or after timeout_ms of silence. */
int store_try_lock(struct store *store, const char *name, struct error *err);
int store_lock(struct store *store, const char *name, uint64_t wait_ms, struct error *err);
int store_unlock(struct store *store, const char *name, struct error *err);

/* Whether another holds a lock that is not held here. */
int store_is_locked(struct store *store, const char *name, struct error *err);

/* Keeps the locks alive, and fails if one was lost. Costs nothing unless a renewal is due. */
int store_tend(struct store *store, struct error *err);

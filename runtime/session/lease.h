/* lease.h - the right to change a session, among all hosts that share its store.
 *
 * It is a lock in the store. One who has to wait holds a second lock, the queue, which tells the
 * owner to let go, and keeps the owner from taking the lease straight back. */
#pragma once

#include "snapshot/history.h"

#define AUTO_LEASE __attribute__((cleanup(lease_close)))

enum { LEASE_RETRY_MS = 10 };

/* Start from { .settings = SETTINGS, .name = NAME }. The caller has the session's daemon lock,
 * unless it goes through lease_acquire. */
struct lease {
	const struct settings *settings;
	const char *name;
	bool salvage; /* as history_open takes it */
	struct store store;
	struct history history; /* open while the lease is held */
	bool queued, held, locked;
	int lock_fd;
};

/* Returns whether the lease is held now. After 0 the caller is in the queue, and tries again. */
int lease_try(struct lease *lease, struct error *err);

/* The same for one who had the lease and lost the store: it goes ahead of the queue, and does not
 * join it. */
int lease_retake(struct lease *lease, struct error *err);

/* Sends the session's monitor away with `request`, then waits for the daemon lock and for the
 * lease. */
int lease_acquire(struct lease *lease, int request, struct error *err);

/* Keeps the lease alive, or drops it if it is lost. Returns whether another is waiting for it. */
bool lease_renew(struct lease *lease);

/* Lets go of the lease and the store. lease_try may follow. */
void lease_drop(struct lease *lease);

/* Also releases the daemon lock that lease_acquire took. */
void lease_close(struct lease *lease);

/* Opens the store for one who takes no lease. */
int lease_browse(const struct settings *settings, struct store *out, struct error *err);

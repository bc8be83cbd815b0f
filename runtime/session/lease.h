/* lease.h - the right to change a session, among all hosts that share its store.
 *
 * It is a lock in the store. One who has to wait holds a second lock, the queue, which tells the
 * owner to let go, and keeps the owner from taking the claim straight back. */
#pragma once

#include "snapshot/history.h"

#define AUTO_CLAIM __attribute__((cleanup(lease_close)))

enum { CLAIM_RETRY_MS = 10 };

/* Start from { .settings = SETTINGS, .name = NAME }. The caller has the session's seat, unless it
 * goes through claim_seize. */
struct lease {
	const struct settings *settings;
	const char *name;
	bool salvage; /* as ledger_open takes it */
	struct store store;
	struct history ledger; /* open while the claim is held */
	bool queued, held, seated;
	int seat_fd;
};

/* Returns whether the claim is held now. After 0 the caller is in the queue, and tries again. */
int lease_try(struct lease *claim, struct error *err);

/* The same for one who had the claim and lost the store: it goes ahead of the queue, and does not
 * join it. */
int lease_retake(struct lease *claim, struct error *err);

/* Sends the session's holder away with `request`, then waits for the seat and for the claim. */
int lease_seize(struct lease *claim, int request, struct error *err);

/* Keeps the claim alive, or drops it if it is lost. Returns whether another is waiting for it. */
bool lease_tend(struct lease *claim);

/* Lets go of the claim and the store. claim_try may follow. */
void lease_drop(struct lease *claim);

/* Also leaves the seat that claim_seize took. */
void lease_close(struct lease *claim);

/* Opens the store for one who claims nothing. */
int lease_browse(const struct settings *settings, struct store *out, struct error *err);

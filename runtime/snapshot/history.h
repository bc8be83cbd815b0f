/* history.h - one session in one store: its history, and the changes that can be made to it.
 *
 * Reading needs no claim. Whoever changes a session has its claim, and the head moves by
 * compare-and-set besides. After a failure the ledger and its store are good only for closing. */
#pragma once

#include "snapshot/head.h"
#include "snapshot/object_store.h"

#define AUTO_LEDGER __attribute__((cleanup(history_close)))

/* Starts zeroed. */
struct history {
	struct store *store;
	const struct session_settings *settings;
	struct sha256_hex id;
	struct head head;   /* has no revision if the session does not exist yet */
	struct buffer text; /* of the head as it is stored */
	struct object_store vault;
	bool damaged;        /* the head is, and what `head` holds is its backup */
	bool untidy, pruned; /* what ledger_tidy has to do */
};

/* With `salvage`, a damaged head is no failure. */
int history_open(struct store *store, const struct session_settings *settings, const char *name,
                 bool salvage, struct history *out, struct error *err);
void history_close(struct history *ledger);

/* ERROR_NOT_FOUND if the session does not exist. */
int history_expect(const struct history *ledger, struct error *err);

/* ERROR_INVALID if it does. */
int history_refuse_existing(const struct history *ledger, struct error *err);

/* By its number in decimal. */
const struct revision *history_find(const struct history *ledger, const char *number,
                                    struct error *err);

/* Names the revision in an error that came from reading it, with the remedy if it is damaged. */
int history_blame(const struct history *ledger, const struct revision *revision, struct error *err);

/* Call it before putting the objects of a snapshot: those of the newest are then not put again. */
int history_prepare(struct history *ledger, struct error *err);

/* Makes `revision`, with the next number and the present time, the newest, unless that has the
 * same snapshot already. It is durable when this returns. */
int history_commit(struct history *ledger, struct revision revision, struct error *err);

/* The work after a commit that nobody need wait for: backs up the head and collects. */
int history_tidy(struct history *ledger, struct error *err);

/* Starts a session that does not exist yet from the newest revision of `source`. */
int history_fork(struct history *ledger, const char *source, struct error *err);

/* Removes the session, and the data that no fork shares. */
int history_remove(struct history *ledger, struct error *err);

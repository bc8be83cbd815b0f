/* history.h - one session in one store: its history, and the changes that can be made to it.
 *
 * Reading needs no lease. Whoever changes a session holds its lease, and the head moves by
 * compare-and-set besides. After a failure the history and its store are good only for closing. */
#pragma once

#include "snapshot/head.h"
#include "snapshot/object_store.h"

#define AUTO_HISTORY __attribute__((cleanup(history_close)))

/* Starts zeroed. */
struct history {
	struct store *store;
	const struct session_settings *settings;
	struct sha256_hex id;
	struct head head;   /* has no revision if the session does not exist yet */
	struct buffer text; /* of the head as it is stored */
	struct object_store objects;
	bool damaged;        /* the stored head is damaged, and `head` holds its backup */
	bool untidy, pruned; /* what history_tidy has to do */
};

/* With `salvage`, a damaged head is no failure. */
int history_open(struct store *store, const struct session_settings *settings, const char *name,
                 bool salvage, struct history *out, struct error *err);
void history_close(struct history *history);

/* ERROR_NOT_FOUND if the session does not exist. */
int history_expect(const struct history *history, struct error *err);

/* ERROR_INVALID if it does. */
int history_refuse_existing(const struct history *history, struct error *err);

/* By its number in decimal. */
const struct revision *history_find(const struct history *history, const char *number,
                                    struct error *err);

/* Names the revision in an error that came from reading it, with the remedy if it is damaged. */
int history_blame(const struct history *history, const struct revision *revision,
                  struct error *err);

/* Call it before putting the objects of a snapshot: those of the newest are then not put again. */
int history_prepare(struct history *history, struct error *err);

/* Makes `revision`, with the next number and the present time, the newest, unless that has the
 * same snapshot already. It is durable when this returns. */
int history_commit(struct history *history, struct revision revision, struct error *err);

/* Backs up the head and collects garbage. The caller of a commit need not wait for this. */
int history_tidy(struct history *history, struct error *err);

/* Starts a session that does not exist yet from the newest revision of `source`. */
int history_fork(struct history *history, const char *source, struct error *err);

/* Removes the session, and the data that no fork shares. */
int history_remove(struct history *history, struct error *err);

/* head.h - the record that makes a session: its name, its family and its revisions. */
#pragma once

#include "snapshot/digest.h"
#include "snapshot/store/store.h"

#define AUTO_HEAD __attribute__((cleanup(head_free)))

/* The folders of a store, beside those of the object stores. */
#define HEADS_FOLDER "heads"       /* by session id */
#define BACKUPS_FOLDER "backups"   /* by session id: a copy of the head, at most a little older */
#define FAMILIES_FOLDER "families" /* by family: empty values, for finding what a crash left */
#define FORKS_FOLDER "forks/%s"    /* of a family, by session id: empty values */

struct revision {
	uint64_t number, time_ms; /* since 1970 */
	uint64_t files, bytes;    /* as they count against the disk limit */
	struct digest snapshot;
	char note[32]; /* what made it: lower-case words and digits */
};

/* Starts zeroed. */
struct head {
	const char *name;
	struct sha256_hex family; /* the id of the session that all of its forks descend from */
	struct revision *items;   /* the oldest first */
	size_t count;
	struct arena arena;
};

void head_format(const struct head *head, struct buffer *out);
int head_parse(const struct buffer *text, struct head *out, struct error *err);

/* Returns STORE_ABSENT if there is no such session. `text` gets what is stored, for store_swap, and
 * stays zeroed if that is nothing. After a failure with errnum EBADMSG, `out` holds the backup if
 * that is whole, and else no revision. */
int head_load(struct store *store, const char *id, struct head *out, struct buffer *text,
              struct error *err);

/* NULL if it has none. */
const struct revision *head_newest(const struct head *head);
void head_free(struct head *head);

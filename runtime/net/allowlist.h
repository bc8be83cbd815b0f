/* allowlist.h - the one place where an allow list is applied. Safe in threads. */
#pragma once

#include <pthread.h>

#include "contract/result.h"
#include "settings/destination.h"

struct allowlist {
	struct destinations allowed, open;
	pthread_mutex_t lock; /* of what follows */
	struct result report; /* denials and notices */
	struct buffer used;   /* each host that was reached, between commas */
};

/* These fail with ERROR_REFUSED, and note the denial, if the list does not cover `host`. */
int allowlist_check(struct allowlist *allowlist, const struct destination *host, struct error *err);

/* Looks a name up, and connects only to those of its addresses that allowlist_permits. */
int allowlist_connect(struct allowlist *allowlist, const struct destination *host,
                      struct error *err);

/* Whether an allowed name may lead to `address`. */
bool allowlist_permits(const struct allowlist *allowlist, const struct destinations *closed,
                       const struct destination *address);

/* Reports a failure as a `network` notice. Returns -1. */
int allowlist_add_notice(struct allowlist *allowlist, const struct error *err);

/* Remembers that the sandbox has used `host`, which is as a list takes it. */
void allowlist_note_use(struct allowlist *allowlist, const char *host);

/* Adds the body of NET_HOSTS to `out`. */
void allowlist_list_used(struct allowlist *allowlist, struct buffer *out);

/* The denials and notices since the last call. */
struct result allowlist_take_report(struct allowlist *allowlist);

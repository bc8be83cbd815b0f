/* allowlist.h - the one place where an allow list is applied. Safe in threads. */
#pragma once

#include <pthread.h>

#include "contract/result.h"
#include "settings/destination.h"

struct gate {
	struct destinations allowed, open;
	pthread_mutex_t lock; /* of `refused` */
	struct result refused;
};

/* These fail with ERROR_REFUSED, and note the denial, if the list does not cover `host`. */
int gate_check(struct gate *gate, const struct destination *host, struct error *err);

/* Resolves a name once, and connects only to those of its addresses that gate_permits. */
int gate_connect(struct gate *gate, const struct destination *host, struct error *err);

/* Whether an allowed name may lead to `address`. */
bool gate_permits(const struct gate *gate, const struct destinations *closed,
                  const struct destination *address);

/* The denials since the last call. */
struct result gate_take_denials(struct gate *gate);

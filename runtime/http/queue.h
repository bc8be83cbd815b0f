/* queue.h - who may run now: a bounded queue that is fair between tenants, and their rate limit.
 *
 * A free place goes to the tenant with the fewest running. Calls to one session wait for each other
 * here, where they hold no place. A run that is being timed waits for a core as well. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/error.h"

enum core_need {
	CORE_NONE,
	/* One of the cores, or else one that is idle since the run that has it is not computing. */
	CORE_SHARED,
	CORE_OWN, /* one of the cores. No core is shared while such a ticket waits or runs */
};

struct ticket {
	const char *tenant_name;
	const char *session;  /* or NULL */
	int caller_fd;        /* the wait ends when this hangs up */
	short caller_events;  /* or reports these */
	uint64_t deadline_us; /* or at this time, unless it is 0 */
	enum core_need core;
	bool follows;   /* part of a request that was accepted, so no limit turns it away */
	bool is_repeat; /* it has waited once, and goes first */

	unsigned retry_after_s; /* set with ERROR_BUSY */
	bool was_crowded; /* it ran while there were more runs than cores, and none was idle */

	TAILQ_ENTRY(ticket) link;
	struct tenant *tenant;
	enum { TICKET_WAITING, TICKET_RUNNING, TICKET_DISPLACED } state;
	int wake_fd;
};

struct queue {
	pthread_mutex_t lock;
	uint64_t max_running, max_waiting, runs_per_minute;
	uint64_t running, waiting;
	uint64_t cores;        /* set it before a ticket needs one */
	uint64_t on_cores;     /* running tickets that need one */
	uint64_t core_waiters; /* waiting ones */
	uint64_t core_owners;  /* tickets with CORE_OWN, of either kind */
	uint64_t idle_cores;   /* not 0 only within queue_report_idle */
	pthread_cond_t contended;
	TAILQ_HEAD(, ticket) runners, waiters;
	LIST_HEAD(, tenant) tenants;
};

/* `runs_per_minute` may be 0, for no limit. */
void queue_start(struct queue *queue, uint64_t max_running, uint64_t max_waiting,
                 uint64_t runs_per_minute);

/* Waits for a place, which queue_leave gives back. */
int queue_enter(struct queue *queue, struct ticket *ticket, struct error *err);
void queue_leave(struct queue *queue, struct ticket *ticket);

/* Returns once a ticket waits for a core, or may be short of one. */
void queue_await_contention(struct queue *queue);

/* Starts a ticket on each idle core. */
void queue_report_idle(struct queue *queue, uint64_t idle_cores);
void queue_measure(struct queue *queue, uint64_t *running, uint64_t *waiting);

/* connections.h - the open connections, and the deadlines that keep slow ones from starving others.
 *
 * Each has a thread of its own, so a connection is ended by shutting its socket down. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum phase {
	PHASE_NEW,     /* no request has been accepted yet */
	PHASE_IDLE,    /* between requests */
	PHASE_READING, /* a body */
	PHASE_WRITING, /* a reply */
	PHASE_WORKING, /* the caller is waiting for the server; has no deadline */
	PHASE_ENDED,
	PHASE_RELAYING, /* it waits for a server in a sandbox: no deadline, and no draining for it
	                 */
};

struct connection {
	LIST_ENTRY(connection) link;
	int fd;
	enum phase phase;
	uint64_t since_us;
	uint64_t body_bytes, reply_bytes; /* the memory that it holds */
	uint64_t reply_since_us;
	_Atomic uint64_t sent_bytes; /* of that reply */
	bool over_limit;             /* there was no room for it, so it gets a 429 */
	bool is_owner;               /* peer_check_owner has passed */
};

struct connections {
	pthread_mutex_t lock;
	LIST_HEAD(, connection) all;
	uint64_t count, max_count;
	uint64_t body_bytes, max_body_bytes, max_reply_bytes; /* of all together */
};

/* At the limit, ends the connection that has kept the server waiting longest. */
struct connection *connections_add(struct connections *connections, int fd);
void connections_remove(struct connections *connections, struct connection *connection);

/* Starts the deadline of `phase`. */
void connections_enter(struct connections *connections, struct connection *connection,
                       enum phase phase);

/* Records the size of a request's body. Returns false if it is large, and all the bodies together
 * are past their budget. */
bool connections_hold_body(struct connections *connections, struct connection *connection,
                           uint64_t bytes);

/* Waits until a reply of `bytes` fits in the budget of replies, and ends the connections that are
 * not reading theirs to make room. The request's body then counts as part of the reply. */
void connections_hold_reply(struct connections *connections, struct connection *connection,
                            uint64_t bytes);
void connections_release(struct connections *connections, struct connection *connection);

/* Ends those past their deadline. Returns how many are in the middle of a request. */
uint64_t connections_sweep(struct connections *connections);
void connections_end_all(struct connections *connections);
uint64_t connections_count(struct connections *connections);

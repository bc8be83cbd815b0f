/* sockets.h - the part of a full scan that weighs sockets. */
#pragma once

#include "jail/watchdog/scan.h"

/* The sockets that the scan has met so far. */
struct socket_tally {
	uint64_t unix_count, tcp_count;
	uint64_t empty_closed_peers; /* closed unix sockets that live on, with nothing to deliver */
	uint64_t full_closed_peers;
	bool has_odd_name; /* one with a line end, which could forge a line of /proc/net/unix */
};

/* Returns the memory that the kernel charges to this socket. */
uint64_t sockets_weigh(int fd, struct socket_tally *tally);

/* Adds to `copies` a descriptor for each of the `count` that wait in a unix socket, and leaves
 * them waiting. Returns how many it found. The sandbox must be paused. */
int sockets_peek_descriptors(int fd, uint64_t count, struct buffer *copies, struct error *err);

/* Adds to scan.ownerless_bytes the sockets that were closed or not yet accepted. */
int sockets_weigh_ownerless(struct scanner *scanner, const struct socket_tally *tally,
                            struct error *err);

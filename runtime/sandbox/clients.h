/* clients.h - a daemon's connections, each of which brings one request and waits for its answer. */
#pragma once

#include "sandbox/daemon.h"

struct client {
	struct client *next; /* one that came later */
	int fd;
	struct message request; /* its type is 0 until it has come */
};

struct clients {
	int listen_fd;
	size_t count, max_count; /* more wait in the socket's backlog */
	struct client *first;
};

void clients_add(struct clients *clients, int fd);

/* The first client with this request, or with any if `type` is 0. NULL if there is none. */
struct client *clients_find(const struct clients *clients, uint32_t type);

/* Frees the client, and returns its connection. */
int clients_remove(struct clients *clients, struct client *client);

/* Waits once, for the clients and for `extras`, whose revents it sets. Returns by `until_us`, and
 * after DAEMON_TICK_MS at the latest. */
void clients_wait(struct clients *clients, struct pollfd *extras, size_t extra_count,
                  uint64_t until_us);

/* service.h - serving a socket with a thread for each connection or datagram. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/error.h"

struct client {
	int fd; /* the connection, which is closed afterwards, or the datagram socket */
	bool stream;
	struct sockaddr_in sender; /* these three are for a datagram */
	size_t size;
	unsigned char data[1232];
};

typedef void service_handler(void *context, struct client *client);

/* Serves `fd` until the process exits. Beyond `max_clients` at once, clients wait in the socket. */
int service_start(int fd, unsigned max_clients, service_handler *handler, void *context,
                  struct error *err);

/* Makes reads and writes on a connection fail when they have waited this long. */
void service_set_timeout(int fd, int seconds);

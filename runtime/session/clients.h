/* clients.h - all that a holder waits on: its callers, and the output of background processes. */
#pragma once

#include <poll.h>

#include "base/channel.h"

/* More callers wait in the socket's backlog. With more pipes, the oldest is closed. */
enum { LOBBY_MAX_CALLERS = 256, LOBBY_MAX_PIPES = 512, LOBBY_MAX_EXTRAS = 4 };

struct caller {
	int fd;
	struct message request; /* its type is 0 until it has come */
};

struct clients {
	int listen_fd;
	struct caller callers[LOBBY_MAX_CALLERS]; /* in the order of their coming */
	size_t caller_count;
	int pipes[LOBBY_MAX_PIPES];
	size_t pipe_count;
	uint64_t drained_us;
};

void clients_admit(struct clients *lobby, int fd);

/* The first caller with this request, or with any if `type` is 0. NULL if there is none. */
struct caller *clients_find(struct clients *lobby, uint32_t type);

/* Returns the caller's connection, which is then no longer the lobby's. */
int clients_release(struct clients *lobby, struct caller *caller);

/* From now on what is written to the pipe is read and dropped, so that its writers go on. */
void clients_drain(struct clients *lobby, int pipe_fd);

/* Waits once, for the lobby's own descriptors and for `extras`, whose revents it sets. */
void clients_wait(struct clients *lobby, struct pollfd *extras, size_t extra_count,
                  uint64_t until_us);

/* channel.h - typed messages with descriptors, between tuckbox's own processes.
 *
 * A channel is a SOCK_SEQPACKET socket, so a message arrives whole or not at all and a stalled
 * peer can never leave a reader in the middle of one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/error.h"

#define AUTO_MESSAGE __attribute__((cleanup(message_free)))

enum { CHANNEL_MAX_FDS = 8, CHANNEL_MAX_BYTES = 16 << 20 };

/* Type 0 carries a struct error. Each protocol numbers its own types from 1. */
enum { MESSAGE_ERROR };

struct message {
	uint32_t type;
	struct buffer body;
	int fds[CHANNEL_MAX_FDS]; /* owned by the message until taken with take_fd */
	size_t fd_count;
};

int channel_pair(int ends[2], struct error *err);

/* `dir` may be of any length. Listening replaces a socket that was left behind, so the caller
 * must hold a lock that makes it the only listener. A listening socket does not block. */
int channel_listen(const char *dir, const char *name, struct error *err);
int channel_connect(const char *dir, const char *name, struct error *err);

/* Accepts only the caller's own uid, and never from inside a sandbox: a bind can show a program
 * the socket, and its uid is the owner's. */
int channel_accept(int listen_fd, struct error *err);

/* The same test for any connected unix socket. */
bool channel_peer_is_owner(int fd);

/* 0 if it is unknown, or outside this pid namespace. */
pid_t channel_peer_pid(int fd);

/* For a server's own stream socket: removes one that nobody answers on, and nothing else. */
void channel_remove_stale(const struct sockaddr_un *address);

int channel_send(int fd, uint32_t type, const void *body, size_t size, struct error *err);
int channel_send_fds(int fd, uint32_t type, const void *body, size_t size, const int *fds,
                     size_t fd_count, struct error *err);

/* Best effort: there is nobody left to tell if this fails. */
void channel_send_error(int fd, const struct error *failure);

/* Replaces `out`, which starts zeroed. A MESSAGE_ERROR fails with the peer's error, and end of
 * file fails with errnum EPIPE. */
int channel_receive(int fd, struct message *out, struct error *err);

/* Fails with the peer's error if that is the next message, and leaves it for other readers. */
int channel_peek_error(int fd, struct error *err);

/* Also fails on another type, or on fewer descriptors than `fd_count`. */
int channel_expect(int fd, uint32_t type, size_t fd_count, struct message *out, struct error *err);

/* Copies a body that must be exactly `size` bytes long. */
int message_read(const struct message *message, void *out, size_t size, struct error *err);
void message_free(struct message *message);

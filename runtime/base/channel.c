/* channel.c - typed messages with descriptors. */
#include "base/channel.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"

/* A longer body travels in a memfd, as the last descriptor: packets are bounded by wmem_default. */
enum { INLINE_MAX_BYTES = 32768 };

struct header {
	uint32_t type, size;
};

union control {
	struct cmsghdr align;
	char bytes[CMSG_SPACE((CHANNEL_MAX_FDS + 1) * sizeof(int))];
};

int channel_pair(int ends[2], struct error *err)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "create a channel");
	return 0;
}

/* sun_path holds 108 bytes, so the directory is named by a descriptor. */
static int open_socket(const char *dir, const char *name, bool listening, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd < 0)
		return error_errno(err, "open %s", dir);
	if (snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", dir_fd,
	             name) >= (int)sizeof(address.sun_path))
		return error_set(err, ERROR_INVALID, "socket name %s is too long", name);

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return error_errno(err, "create a socket");
	if (!listening) {
		/* Fails if the backlog is full, which happens when the listener is stopped. */
		if (connect(fd, &address, sizeof(address)) < 0 || fcntl(fd, F_SETFL, 0) < 0)
			return error_errno(err, "connect to %s/%s", dir, name);
		return take_fd(&fd);
	}
	unlinkat(dir_fd, name, 0);
	if (bind(fd, &address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_errno(err, "listen on %s/%s", dir, name);
	return take_fd(&fd);
}

int channel_listen(const char *dir, const char *name, struct error *err)
{
	return open_socket(dir, name, true, err);
}

int channel_connect(const char *dir, const char *name, struct error *err)
{
	return open_socket(dir, name, false, err);
}

/* How many pid namespaces number the process; 0 if it is gone. Under hidepid the keeper cannot see
 * its callers in /proc, but it can still have a pidfd described. */
static int pid_depth(pid_t pid)
{
	AUTO_CLOSE int fd = pidfd_open(pid, 0);
	char path[32], facts[512];
	int depth = 0;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	file_peek(AT_FDCWD, path, facts, sizeof(facts));

	const char *at = strstr(facts, "\nNSpid:");
	while (at && *++at && *at != '\n') {
		if (*at == '-')
			return 0;
		depth += *at == '\t';
	}
	return depth;
}

bool channel_peer_is_owner(int fd)
{
	static _Thread_local int own_depth;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid())
		return false;
	if (!own_depth)
		own_depth = pid_depth(getpid());
	return own_depth && peer.pid > 0 && pid_depth(peer.pid) == own_depth;
}

pid_t channel_peer_pid(int fd)
{
	struct ucred peer = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer.pid;
}

void channel_remove_stale(const struct sockaddr_un *address)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct stat seen;

	if (lstat(address->sun_path, &seen) == 0 && S_ISSOCK(seen.st_mode) &&
	    connect(fd, address, sizeof(*address)) < 0 && errno == ECONNREFUSED)
		unlink(address->sun_path);
}

int channel_accept(int listen_fd, struct error *err)
{
	AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "accept a caller");
	if (channel_peer_is_owner(fd))
		return take_fd(&fd);
	error_set(err, ERROR_REFUSED,
	          "this tuckbox serves another user or pid namespace; set TUCKBOX_HOME to a "
	          "directory of your own");
	channel_send_error(fd, err);
	return -1;
}

/* The descriptors that this user has in flight, in sandboxes too, count against the soft limit. */
static ssize_t send_packet(int fd, const struct msghdr *packet)
{
	ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd, packet, MSG_NOSIGNAL));

	if (sent >= 0 || errno != ETOOMANYREFS || file_raise_limit() < 0)
		return sent;
	return TEMP_FAILURE_RETRY(sendmsg(fd, packet, MSG_NOSIGNAL));
}

int channel_send_fds(int fd, uint32_t type, const void *body, size_t size, const int *fds,
                     size_t fd_count, struct error *err)
{
	struct header header = { .type = type, .size = (uint32_t)size };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };
	struct msghdr packet = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union control control = { 0 };
	int all_fds[CHANNEL_MAX_FDS + 1];
	AUTO_CLOSE int spill_fd = -1;

	if (size > CHANNEL_MAX_BYTES || fd_count > CHANNEL_MAX_FDS)
		return error_set(err, ERROR_INVALID, "a request may be at most %d MiB",
		                 CHANNEL_MAX_BYTES >> 20);
	for (size_t i = 0; i < fd_count; i++)
		all_fds[i] = fds[i];
	if (size > INLINE_MAX_BYTES) {
		spill_fd = memfd_create("message", MFD_CLOEXEC);
		if (spill_fd < 0 || file_write_fd(spill_fd, body, size) < 0)
			return error_errno(err, "store a long message");
		all_fds[fd_count++] = spill_fd;
		packet.msg_iovlen = 1;
	}
	if (fd_count) {
		control.align = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fd_count * sizeof(int)),
			                          .cmsg_level = SOL_SOCKET,
			                          .cmsg_type = SCM_RIGHTS };
		memcpy(control.bytes + CMSG_LEN(0), all_fds, fd_count * sizeof(int));
		packet.msg_control = &control;
		packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	if (send_packet(fd, &packet) < 0)
		return error_errno(err, "send a message");
	return 0;
}

int channel_send(int fd, uint32_t type, const void *body, size_t size, struct error *err)
{
	return channel_send_fds(fd, type, body, size, NULL, 0, err);
}

void channel_send_error(int fd, const struct error *failure)
{
	struct error ignored;

	channel_send(fd, MESSAGE_ERROR, failure, sizeof(*failure), &ignored);
}

/* Moves the packet's descriptors into `out`. Returns the one that holds a long body, or -1. */
static int take_descriptors(struct msghdr *packet, bool spilled, struct message *out)
{
	const struct cmsghdr *rights = CMSG_FIRSTHDR(packet);
	int spill_fd = -1;

	if (!rights || rights->cmsg_type != SCM_RIGHTS)
		return -1;
	size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	for (size_t i = 0; i < count; i++) {
		int fd;
		memcpy(&fd, CMSG_DATA(rights) + i * sizeof(int), sizeof(fd));
		if (spilled && i == count - 1)
			spill_fd = fd;
		else if (i < CHANNEL_MAX_FDS)
			out->fds[out->fd_count++] = fd;
		else
			close(fd);
	}
	return spill_fd;
}

int channel_receive(int fd, struct message *out, struct error *err)
{
	message_free(out);

	/* Not on the stack, whose every page would be probed, and copied if a fork shares it. */
	struct header header = { 0 };
	struct iovec parts[] = { { &header, sizeof(header) },
		                 { buffer_reserve(&out->body, INLINE_MAX_BYTES),
		                   INLINE_MAX_BYTES } };
	union control control;
	struct msghdr packet = { .msg_iov = parts,
		                 .msg_iovlen = ARRAY_SIZE(parts),
		                 .msg_control = &control,
		                 .msg_controllen = sizeof(control) };
	ssize_t got;

	/* A peer that closed with data unread causes one ECONNRESET; its last messages follow. */
	do
		got = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got == 0)
		errno = EPIPE;
	if (got <= 0)
		return error_errno(err, "receive a message");

	bool spilled = header.size > INLINE_MAX_BYTES;
	AUTO_CLOSE int spill_fd = take_descriptors(&packet, spilled, out);
	if (packet.msg_flags & MSG_CTRUNC)
		return error_set(err, ERROR_BUSY, "too many open files; raise `ulimit -n`");
	if (header.size > CHANNEL_MAX_BYTES || (packet.msg_flags & MSG_TRUNC) ||
	    (size_t)got != sizeof(header) + (spilled ? 0 : header.size))
		return error_set(err, ERROR_SYSTEM, "received a malformed message");

	if (spilled && pread(spill_fd, buffer_reserve(&out->body, header.size), header.size, 0) !=
	                       (ssize_t)header.size)
		return error_set(err, ERROR_SYSTEM, "received a cut message");
	buffer_commit(&out->body, header.size);
	out->type = header.type;

	if (out->type != MESSAGE_ERROR)
		return 0;
	if (message_read(out, err, sizeof(*err), err) == 0)
		err->text[sizeof(err->text) - 1] = '\0';
	return -1;
}

int channel_peek_error(int fd, struct error *err)
{
	struct {
		struct header header;
		struct error error;
	} packet;

	if (recv(fd, &packet, sizeof(packet), MSG_PEEK | MSG_DONTWAIT) != sizeof(packet) ||
	    packet.header.type != MESSAGE_ERROR)
		return 0;
	*err = packet.error;
	err->text[sizeof(err->text) - 1] = '\0';
	return -1;
}

int channel_expect(int fd, uint32_t type, size_t fd_count, struct message *out, struct error *err)
{
	if (channel_receive(fd, out, err) < 0)
		return -1;
	if (out->type != type || out->fd_count < fd_count)
		return error_set(err, ERROR_SYSTEM, "received message %u in place of %u", out->type,
		                 type);
	return 0;
}

int message_read(const struct message *message, void *out, size_t size, struct error *err)
{
	if (message->body.size != size)
		return error_set(err, ERROR_SYSTEM, "message %u has the wrong size", message->type);
	memcpy(out, message->body.data, size);
	return 0;
}

void message_free(struct message *message)
{
	while (message->fd_count)
		close_slot(&message->fds[--message->fd_count]);
	buffer_free(&message->body);
}

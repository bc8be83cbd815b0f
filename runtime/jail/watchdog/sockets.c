/* sockets.c - the part of a full scan that weighs sockets. */
#include "jail/watchdog/sockets.h"

#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "jail/arithmetic.h"
#include "jail/watchdog/proc_file.h"

enum {
	SOCKET_BYTES = 2560,
	MAX_RIGHTS = 253, /* descriptors in one message */
	/* The jail's own channels, and those of the network helper, lie in the same namespace. */
	OWN_UNIX_SOCKETS = 16,
};

static int get_option(int fd, int option)
{
	int value = -1;

	getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static void tally_unix(int fd, struct socket_tally *tally)
{
	struct pollfd peer = { .fd = fd };
	struct sockaddr_un name = { 0 };
	int waiting = 0;

	tally->unix_count++;
	getsockname(fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) });
	tally->has_odd_name |= memchr(name.sun_path, '\n', sizeof(name.sun_path)) != NULL;
	/* What a unix socket has sent is charged to it, and it lives on for that once closed. */
	if (poll(&peer, 1, 0) > 0 && ioctl(fd, FIONREAD, &waiting) == 0)
		++*(waiting ? &tally->full_closed_peers : &tally->empty_closed_peers);
}

/* As sockstat counts them: listening, connected, or on the way to either end. */
static bool is_live_tcp(int fd)
{
	struct tcp_info info;

	return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }) == 0 &&
	       info.tcpi_state != TCP_CLOSE;
}

uint64_t sockets_weigh(int fd, struct socket_tally *tally)
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 };

	/* This fails only for a socket's name in the file system, opened with O_PATH. */
	if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) }) < 0)
		return 0;
	if (get_option(fd, SO_DOMAIN) == AF_UNIX)
		tally_unix(fd, tally);
	else
		tally->tcp_count += is_live_tcp(fd);
	return (uint64_t)SOCKET_BYTES + memory[SK_MEMINFO_RMEM_ALLOC] + memory[SK_MEMINFO_OPTMEM] +
	       MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
}

/* Returns how many descriptors came with the next message, or -1 at the end of the queue. */
static int peek_message(int fd, struct buffer *copies)
{
	static char data[1 << 16];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(MAX_RIGHTS * sizeof(int)) + 1024];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, sizeof(data) },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control) };
	ssize_t got = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	size_t size_before = copies->size;

	if (got < 0)
		return -1;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part)) {
		enum { PEER_PIDFD = 4 }; /* SCM_PIDFD, from Linux 6.5 */
		if (part->cmsg_type == SCM_RIGHTS)
			buffer_add(copies, CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));
		else if (part->cmsg_type == PEER_PIDFD)
			close(*(int *)CMSG_DATA(part));
	}
	return got || copies->size > size_before ? (int)((copies->size - size_before) / sizeof(int))
	                                         : -1;
}

int sockets_peek_descriptors(int fd, uint64_t count, struct buffer *copies, struct error *err)
{
	int programs_offset = get_option(fd, SO_PEEK_OFF), found = 0;

	/* From an offset of 0, each peek goes on where the last one ended. */
	if (setsockopt(fd, SOL_SOCKET, SO_PEEK_OFF, &(int){ 0 }, sizeof(int)) < 0)
		return error_errno(err, "peek into a socket");
	for (int more; (uint64_t)found < count && (more = peek_message(fd, copies)) >= 0;)
		found += more;
	if (setsockopt(fd, SOL_SOCKET, SO_PEEK_OFF, &programs_offset, sizeof(int)) < 0)
		return error_errno(err, "peek into a socket");
	return found;
}

/* The unix sockets that /proc/net/unix lists, which are all but the closed ones. */
struct listing {
	uint64_t pending, others;
};

static int count_listed(const char *line, void *context)
{
	struct listing *listing = context;

	if (proc_is_pending_connection(line))
		listing->pending++;
	else if (strncmp(line, "Num", 3) != 0)
		listing->others++;
	return 0;
}

/* Nothing shows how much a closed unix socket has left in its peer's queue, so each counts as
 * full. A writer may pass the default buffer by one message. */
static int weigh_closed_unix(struct scanner *scanner, const struct socket_tally *tally,
                             struct error *err)
{
	struct scan *scan = &scanner->scan;
	uint64_t full_bytes =
		MAX(scan->send_buffer_bytes, scanner->kernel.send_buffer_bytes * 3 / 2);
	struct listing listing = { 0 };
	uint64_t total = 0;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!scan->own_network) {
		scan->ownerless_bytes += tally->full_closed_peers * full_bytes;
		return 0;
	}
	if (proc_read(scanner->proc_fd, "self/net/protocols", &text, err) != 0 ||
	    proc_parse_unix_count(text.data, &total) < 0)
		return error_set(err, ERROR_SYSTEM, "/proc/net/protocols cannot be read");
	uint64_t unseen = less(total, tally->unix_count + tally->empty_closed_peers);
	if (!tally->has_odd_name &&
	    proc_read_lines(scanner->proc_fd, "self/net/unix", count_listed, &listing, err) < 0)
		return -1;
	uint64_t own = MIN(less(listing.others, tally->unix_count), OWN_UNIX_SOCKETS);
	scan->ownerless_bytes +=
		less(unseen, listing.pending + own) * full_bytes + unseen * SOCKET_BYTES;
	if (unseen <= listing.pending + own)
		return 0;
	/* Sockets that only each other's queues refer to are freed when any unix socket closes. */
	close(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
	return 0;
}

static int add_tcp_orphan(const char *line, void *bytes)
{
	enum { TIME_WAIT_BYTES = 320 };
	uint64_t queued_bytes;

	if (proc_parse_tcp_orphan(line, &queued_bytes))
		*(uint64_t *)bytes +=
			queued_bytes ? SOCKET_BYTES + queued_bytes * 5 / 4 : TIME_WAIT_BYTES;
	return 0;
}

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

/* Listing TCP sockets walks a table of the whole host, so it is done only if some are missing. */
static int weigh_tcp_orphans(struct scanner *scanner, const struct socket_tally *tally,
                             struct error *err)
{
	static const struct {
		const char *summary, *key, *list;
	} families[] = { { "self/net/sockstat", "TCP: inuse ", "self/net/tcp" },
		         { "self/net/sockstat6", "TCP6: inuse ", "self/net/tcp6" } };
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t in_use = 0;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		int status = proc_read(scanner->proc_fd, families[i].summary, &text, err);
		if (status < 0)
			return -1;
		in_use += status == PROC_GONE ? 0 : number_after(text.data, families[i].key);
	}
	for (size_t i = 0; i < ARRAY_SIZE(families) && in_use > tally->tcp_count; i++)
		if (proc_read_lines(scanner->proc_fd, families[i].list, add_tcp_orphan,
		                    &scanner->scan.ownerless_bytes, err) < 0)
			return -1;
	return 0;
}

int sockets_weigh_ownerless(struct scanner *scanner, const struct socket_tally *tally,
                            struct error *err)
{
	if (weigh_closed_unix(scanner, tally, err) < 0)
		return -1;
	return scanner->scan.own_network ? weigh_tcp_orphans(scanner, tally, err) : 0;
}

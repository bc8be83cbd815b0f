/* buffers.c - the memory behind the programs' descriptors, for the watchdog.
 *
 * Descriptors are borrowed with pidfd_getfd: a program can close /proc/PID/fd to the jail. */
#include "jail/watchdog/buffers.h"

#include <linux/magic.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "jail/watchdog/proc_scan.h"

enum { PERIOD_US = 200000, SOCKET_BYTES = 2048, FULL_SOCKET_BYTES = 212992 };

struct holding {
	uint64_t inode, bytes, unlinked_bytes;
	unsigned unix_sockets; /* that it accounts for */
};

static int by_inode(const void *a, const void *b)
{
	uint64_t left = ((const struct holding *)a)->inode,
		 right = ((const struct holding *)b)->inode;

	return (left > right) - (left < right);
}

/* One byte can pin a page, so a pipe with anything in it counts as full. */
static void weigh_pipe(int fd, struct holding *out)
{
	int waiting = 0;

	if (ioctl(fd, FIONREAD, &waiting) == 0 && waiting)
		out->bytes = (uint64_t)MAX(fcntl(fd, F_GETPIPE_SZ), 0);
}

static void weigh_socket(int fd, struct holding *out)
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 };
	struct pollfd peer = { .fd = fd };
	int family = 0, waiting = 0;

	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) });
	out->bytes = (uint64_t)SOCKET_BYTES + memory[SK_MEMINFO_RMEM_ALLOC] +
	             memory[SK_MEMINFO_OPTMEM] +
	             MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(family) });
	if (family != AF_UNIX)
		return;
	/* A peer that has been closed lives on for as long as this end does. */
	bool empty_peer = poll(&peer, 1, 0) > 0 && ioctl(fd, FIONREAD, &waiting) == 0 && !waiting;
	out->unix_sockets = 1 + empty_peer;
}

/* Such as inotify's. They all have one inode, so each that has a backlog gets a number here. */
static void weigh_queue(int fd, const struct buffer *holdings, struct holding *out)
{
	int waiting = 0;

	if (ioctl(fd, FIONREAD, &waiting) == 0)
		*out = (struct holding){ .inode = ~(uint64_t)holdings->size,
			                 .bytes = 2 * (uint64_t)waiting };
}

static void weigh(int fd, struct buffer *holdings)
{
	struct statx file;
	struct statfs home;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &file) < 0)
		return;
	struct holding holding = { .inode = file.stx_ino ^ (uint64_t)file.stx_dev_minor << 48 };
	if (S_ISFIFO(file.stx_mode))
		weigh_pipe(fd, &holding);
	else if (S_ISSOCK(file.stx_mode))
		weigh_socket(fd, &holding);
	else if (!(file.stx_mode & S_IFMT))
		weigh_queue(fd, holdings, &holding);
	else if (!file.stx_nlink && fstatfs(fd, &home) == 0 && home.f_type == OVERLAYFS_SUPER_MAGIC)
		holding.unlinked_bytes = file.stx_blocks * 512;
	if (holding.bytes || holding.unlinked_bytes)
		buffer_add(holdings, &holding, sizeof(holding));
}

static void interrupt(int signal)
{
	(void)signal;
}

static struct holding weigh_all(const struct proc_scan *census)
{
	AUTO_BUFFER struct buffer found = { 0 };
	struct holding sum = { 0 };

	/* If the program closes a socket meanwhile, the jail's close is the last, and would linger
	 * for as long as the program has asked. A signal ends that. */
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	ualarm(10000, 10000);
	for (size_t i = 0; i < census->count; i++)
		for (int number = 0; (uint64_t)number < census->members[i].descriptor_slots;
		     number++) {
			AUTO_CLOSE int fd = pidfd_getfd(census->members[i].pidfd, number, 0);
			if (fd >= 0)
				weigh(fd, &found);
		}
	ualarm(0, 0);

	struct holding *holdings = (struct holding *)found.data;
	size_t count = found.size / sizeof(*holdings);
	if (count)
		qsort(holdings, count, sizeof(*holdings), by_inode);
	for (size_t i = 0; i < count; i++) {
		if (i && holdings[i].inode == holdings[i - 1].inode)
			continue;
		sum.bytes += holdings[i].bytes;
		sum.unlinked_bytes += holdings[i].unlinked_bytes;
		sum.unix_sockets += holdings[i].unix_sockets;
	}
	return sum;
}

/* Also those in flight, not yet accepted, or closed with their data unread. */
static uint64_t count_unix_sockets(const struct jail *jail)
{
	char text[4096];
	uint64_t count = 0;

	if (jail->spec->host_network)
		return 0;
	file_peek(jail->proc_fd, "1/net/protocols", text, sizeof(text));
	for (char *at = text; (at = strstr(at, "\nUNIX"));) {
		strtoull(strchrnul(at, ' '), &at, 10); /* the size of one */
		count += strtoull(at, &at, 10);
	}
	return count;
}

/* A socket that no process holds may be full, if the host has lost that much. */
static uint64_t weigh_unseen(struct jail *jail, uint64_t unseen, uint64_t known_bytes)
{
	struct buffers *buffers = &jail->watch.buffers;
	int64_t available = jail->watch.host.available_bytes + (int64_t)known_bytes;

	if (unseen < 16 || available > buffers->base_bytes)
		buffers->base_bytes = available;
	return MIN(unseen * FULL_SOCKET_BYTES, (uint64_t)(buffers->base_bytes - available));
}

uint64_t buffers_read(struct jail *jail, uint64_t known_bytes)
{
	struct buffers *buffers = &jail->watch.buffers;
	uint64_t now_us = clock_now_us(), start_cpu_us = clock_cpu_us();
	bool decisive =
		buffers->bytes && known_bytes + buffers->bytes > jail_limit(jail, LIMIT_MEMORY);

	if (!buffers->due_us)
		buffers->due_us = now_us + PERIOD_US / 4; /* most programs are over before that */
	if (now_us < buffers->due_us && !decisive)
		return buffers->bytes;
	proc_scan_identify(jail);
	struct holding sum = weigh_all(&jail->census);
	uint64_t unseen = less(count_unix_sockets(jail), sum.unix_sockets);

	buffers->bytes = sum.bytes + weigh_unseen(jail, unseen, known_bytes + sum.bytes);
	buffers->unlinked_bytes = sum.unlinked_bytes;
	/* While they grow, it is worth more of a core than it otherwise may take. */
	uint64_t cost_us = clock_cpu_us() - start_cpu_us;
	buffers->due_us =
		now_us + (buffers->bytes > MIB(4) ? 20 * cost_us : MAX(PERIOD_US, 500 * cost_us));
	return buffers->bytes;
}

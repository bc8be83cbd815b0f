/* peer.c - whether the caller at the other end of a local connection is the server's owner. */
#include "http/peer.h"

#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/channel.h"
#include "base/file.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static void put_address(const union address *address, uint32_t ip[4], uint16_t *port)
{
	*port = address->v4.sin_port;
	if (address->any.sa_family == AF_INET6)
		memcpy(ip, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
	else
		ip[0] = address->v4.sin_addr.s_addr;
}

static int take_answer(const struct nlmsghdr *header, void *out)
{
	if (mnl_nlmsg_get_payload_len(header) >= sizeof(struct inet_diag_msg))
		memcpy(out, mnl_nlmsg_get_payload(header), sizeof(struct inet_diag_msg));
	return MNL_CB_STOP;
}

static int ask_kernel(const struct inet_diag_req_v2 *query, struct inet_diag_msg *out,
                      struct error *err)
{
	_Alignas(struct nlmsghdr) char bytes[1024];
	struct nlmsghdr *header = mnl_nlmsg_put_header(bytes);
	struct mnl_socket *netlink = mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC);
	ssize_t size = -1;

	header->nlmsg_type = SOCK_DIAG_BY_FAMILY;
	header->nlmsg_flags = NLM_F_REQUEST;
	memcpy(mnl_nlmsg_put_extra_header(header, sizeof(*query)), query, sizeof(*query));
	if (netlink && mnl_socket_sendto(netlink, header, header->nlmsg_len) >= 0)
		size = mnl_socket_recvfrom(netlink, bytes, sizeof(bytes));

	int status = size < 0 || mnl_cb_run(bytes, (size_t)size, 0, 0, take_answer, out) < 0
	                     ? error_errno(err, "ask sock_diag who the caller is")
	                     : 0;
	if (netlink)
		mnl_socket_close(netlink);
	return status;
}

/* Finds the caller's end of the connection. */
static int find_socket(int fd, const union address *near, struct inet_diag_msg *out,
                       struct error *err)
{
	struct inet_diag_req_v2 query = {
		.sdiag_family = (uint8_t)near->any.sa_family,
		.sdiag_protocol = IPPROTO_TCP,
		.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	union address far = { 0 };

	if (getpeername(fd, &far.any, &(socklen_t){ sizeof(far) }) < 0)
		return error_errno(err, "find the caller's address");
	put_address(&far, query.id.idiag_src, &query.id.idiag_sport);
	put_address(near, query.id.idiag_dst, &query.id.idiag_dport);
	if (ask_kernel(&query, out, err) < 0)
		return -1;
	/* A closed socket has no inode and reads as root's, and a listener may stand in for it. */
	if (out->idiag_inode == 0 || out->id.idiag_dport != query.id.idiag_dport)
		return error_set(err, ERROR_REFUSED, "the caller has closed its socket");
	return 0;
}

static bool shares_pid_namespace(int process_fd)
{
	struct stat own, other;

	return fstatat(process_fd, "ns/pid", &other, 0) == 0 &&
	       stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == other.st_ino;
}

static bool holds_socket(int pid, const char *link)
{
	char text[32];

	snprintf(text, sizeof(text), "/proc/%d", pid);
	AUTO_CLOSE int process_fd = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *fds =
		shares_pid_namespace(process_fd) ? file_open_dir(process_fd, "fd") : NULL;

	for (struct dirent *entry; fds && (entry = file_next_entry(fds));) {
		ssize_t size = readlinkat(dirfd(fds), entry->d_name, text, sizeof(text));
		if (size == (ssize_t)strlen(link) && memcmp(text, link, (size_t)size) == 0)
			return true;
	}
	return false;
}

/* A process outside the sandboxes must have the socket open. It is not enough that none inside has,
 * since a descriptor in flight belongs to no process. The last caller is tried first, then the
 * newest processes. */
static bool is_held_outside(uint32_t inode)
{
	static atomic_int last_caller;
	AUTO_ARENA struct arena arena = { 0 };
	const char *link = arena_format(&arena, "socket:[%u]", inode);
	struct {
		int *items;
		size_t count;
	} pids = { 0 };

	if (holds_socket(last_caller, link))
		return true;
	AUTO_CLOSEDIR DIR *processes = file_open_dir(AT_FDCWD, "/proc");
	for (struct dirent *entry; processes && (entry = file_next_entry(processes));)
		*LIST_ADD(&arena, &pids) = (int)strtol(entry->d_name, NULL, 10);
	while (pids.count--) {
		if (pids.items[pids.count] && holds_socket(pids.items[pids.count], link)) {
			last_caller = pids.items[pids.count];
			return true;
		}
	}
	return false;
}

int peer_check_owner(int fd, struct error *err)
{
	struct inet_diag_msg far = { 0 };
	union address near = { 0 };

	if (getsockname(fd, &near.any, &(socklen_t){ sizeof(near) }) < 0)
		return error_errno(err, "find the server's address");
	if (near.any.sa_family == AF_UNIX)
		return channel_peer_is_owner(fd) ? 0
		                                 : error_set(err, ERROR_REFUSED,
		                                             "the caller is another user, or in a "
		                                             "sandbox or container");
	if (find_socket(fd, &near, &far, err) < 0)
		return -1;
	if (far.idiag_uid != geteuid())
		return error_set(err, ERROR_REFUSED, "the caller is another user");
	if (!is_held_outside(far.idiag_inode))
		return error_set(
			err, ERROR_REFUSED,
			"the caller is in a sandbox or container, or hides its descriptors");
	return 0;
}

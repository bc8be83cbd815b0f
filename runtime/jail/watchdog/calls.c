/* calls.c - answering the system calls that the filter sends to init. */
#include "jail/watchdog/calls.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/watchdog/memfds.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/refusal.h"

/* A handler returns one of these, or the errno that the call fails with. */
enum { CALL_SUCCEEDS = 0, CALL_GOES_ON = -1, CALL_ANSWERED = -2 };

struct call {
	struct watchdog *watchdog;
	int listener_fd;
	struct seccomp_notif notice;
};

/* Returns how many bytes lie at that argument before the first page that cannot be read. */
static ssize_t read_argument(const struct call *call, int index, void *out, size_t size)
{
	uintptr_t address = (uintptr_t)call->notice.data.args[index];
	size_t first = MIN(size, (size_t)getpagesize() - address % (size_t)getpagesize());
	const struct iovec here = { out, size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): addresses in the program */
	const struct iovec there[] = { { (void *)address, first },
		                       { (void *)(address + first), size - first } };

	return process_vm_readv((pid_t)call->notice.pid, &here, 1, there, 2, 0);
}

static int make_memfd(const struct call *call)
{
	unsigned flags = (unsigned)call->notice.data.args[1];
	char name[256] = "";

	if (flags & MFD_HUGETLB)
		return EINVAL;
	if (read_argument(call, 0, name, sizeof(name) - 1) <= 0)
		return EFAULT;
	AUTO_CLOSE int fd = memfds_create(call->watchdog, name, flags);
	struct seccomp_notif_addfd gift = { .id = call->notice.id,
		                            .flags = SECCOMP_ADDFD_FLAG_SEND,
		                            .srcfd = (uint32_t)fd,
		                            .newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0 };
	if (fd < 0 || ioctl(call->listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0)
		return errno;
	return CALL_ANSWERED;
}

static int note_region(const struct call *call)
{
	struct region_requests *requests = &call->watchdog->requests.regions;
	uint64_t page_bytes = (uint64_t)getpagesize();
	uint64_t bytes = plus(call->notice.data.args[1], page_bytes - 1) / page_bytes * page_bytes;

	requests->total_bytes = plus(requests->total_bytes, bytes);
	requests->largest_bytes = MAX(requests->largest_bytes, bytes);
	return CALL_GOES_ON;
}

static int copy_descriptor(const struct call *call, int number)
{
	pid_t tid = (pid_t)call->notice.pid;
	AUTO_CLOSE int pidfd = pidfd_open(tid, O_EXCL); /* PIDFD_THREAD, from Linux 6.9 */
	struct error ignored;
	uint64_t pid;

	if (pidfd < 0 &&
	    file_read_number(call->watchdog->proc_fd, proc_path(tid, tid, "status").text,
	                     "Tgid:", &pid, &ignored) == 0)
		pidfd = pidfd_open((pid_t)pid, 0);
	return pidfd < 0 ? -1 : pidfd_getfd(pidfd, number, 0);
}

/* Init makes the call itself, since another thread could change the size once it has been read. */
static int set_send_buffer(const struct call *call)
{
	uint64_t *largest = &call->watchdog->requests.send_buffer_bytes;
	AUTO_CLOSE int fd = copy_descriptor(call, (int)call->notice.data.args[0]);
	int size, family = 0;

	if (fd < 0)
		return EBADF;
	if ((int)call->notice.data.args[4] < (int)sizeof(size))
		return EINVAL;
	if (read_argument(call, 3, &size, sizeof(size)) != sizeof(size))
		return EFAULT;
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){ sizeof(size) }) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(family) }) < 0)
		return errno;
	if (family == AF_UNIX)
		*largest = MAX(*largest, (uint64_t)size);
	return CALL_SUCCEEDS;
}

/* The calls that the profile allows, and jail/seccomp.c sends here all the same. */
static int serve_allowed(const struct call *call)
{
	switch (call->notice.data.nr) {
	case SYS_memfd_create:
		return make_memfd(call);
	case SYS_setsockopt:
		return set_send_buffer(call);
	default:
		return note_region(call);
	}
}

int calls_answer(struct watchdog *watchdog, const struct watched_task *task, struct error *err)
{
	struct call call = { watchdog, task->listener_fd, { 0 } };
	struct refusal refusal = { .task = task->order.id };

	if (ioctl(call.listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call.notice) < 0)
		return 0; /* the caller has died, or taken a signal */

	uint32_t action = refusal_judge(watchdog->filter, &call.notice.data, &refusal.denial);
	int outcome = (int)(action & SECCOMP_RET_DATA & ~FILTER_GUARD);
	if (action == SECCOMP_RET_ALLOW) {
		outcome = serve_allowed(&call);
	} else if (action == (SECCOMP_RET_ERRNO | FILTER_NOTICE)) {
		outcome = CALL_GOES_ON;
		if (channel_send(watchdog->jail_fd, EVENT_NOTICED, NULL, 0, err) < 0)
			return -1;
	} else if (!refusal_stays_in_kernel(action)) {
		refusal.fatal = (action & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ERRNO;
		if (channel_send(watchdog->jail_fd, EVENT_REFUSAL, &refusal, sizeof(refusal), err) <
		    0)
			return -1;
	}
	struct seccomp_notif_resp answer = {
		.id = call.notice.id,
		.error = outcome > 0 ? -outcome : 0,
		.flags = outcome == CALL_GOES_ON ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
	};
	if (!refusal.fatal && outcome != CALL_ANSWERED)
		ioctl(call.listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	return 0;
}

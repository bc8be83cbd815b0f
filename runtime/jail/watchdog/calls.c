/* calls.c - answering the system calls that the filter sends to init. */
#include "jail/watchdog/calls.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "jail/watchdog/ids.h"
#include "jail/watchdog/memfds.h"
#include "jail/watchdog/modes.h"
#include "jail/watchdog/refusal.h"
#include "jail/watchdog/renames.h"
#include "jail/watchdog/sizes.h"
#include "jail/watchdog/trace.h"

static int make_memfd(const struct call *call)
{
	unsigned flags = (unsigned)call->notice.data.args[1];
	char name[256] = "";

	if (flags & MFD_HUGETLB)
		return EINVAL;
	if (call_read_memory(call, 0, name, sizeof(name) - 1) <= 0)
		return EFAULT;
	AUTO_CLOSE int fd = memfds_create(call->watchdog, name, flags);
	struct seccomp_notif_addfd gift = { .id = call->notice.id,
		                            .flags = SECCOMP_ADDFD_FLAG_SEND,
		                            .srcfd = (uint32_t)fd,
		                            .newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0 };
	if (fd < 0 || ioctl(call->task->listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0)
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

/* Init makes the call itself, since another thread could change the size once it has been read. */
static int set_send_buffer(const struct call *call)
{
	uint64_t *largest = &call->watchdog->requests.send_buffer_bytes;
	AUTO_CLOSE int fd = call_copy_descriptor(call, (int)call->notice.data.args[0]);
	int size, family = 0, type = 0;

	if (fd < 0)
		return EBADF;
	if ((int)call->notice.data.args[4] < (int)sizeof(size))
		return EINVAL;
	if (call_read_memory(call, 3, &size, sizeof(size)) != sizeof(size))
		return EFAULT;
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){ sizeof(size) }) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(family) }) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0)
		return errno;
	/* A writer can pass its buffer by one message: a piece of a stream, or a whole datagram. */
	if (family == AF_UNIX)
		*largest = MAX(*largest,
		               (uint64_t)size + (type == SOCK_STREAM ? 64 << 10 : (uint64_t)size));
	return CALL_SUCCEEDS;
}

/* The calls that the profile allows, and jail/seccomp.c sends here all the same. */
static int serve_allowed(struct call *call)
{
	switch (call->notice.data.nr) {
	case SYS_memfd_create:
		return make_memfd(call);
	case SYS_sysinfo:
		return sizes_answer_sysinfo(call);
	case SYS_sched_getaffinity:
		return sizes_answer_affinity(call);
	case SYS_setsockopt:
		return set_send_buffer(call);
	case SYS_MAP:
		return note_region(call);
#ifdef SYS_rename
	case SYS_rename:
#endif
#ifdef SYS_renameat
	case SYS_renameat:
#endif
	case SYS_renameat2:
		return renames_answer(call);
	case SYS_set_tid_address:
	case SYS_setitimer:
	case SYS_timer_create:
		trace_follow_signals(call->watchdog, (pid_t)call->notice.pid);
		return CALL_GOES_ON;
	case SYS_prlimit64:
		return trace_follow_calls(call->watchdog, (pid_t)call->notice.pid) < 0
		               ? errno
		               : CALL_GOES_ON;
	default:
		return ids_answer(call);
	}
}

int calls_answer(struct watchdog *watchdog, const struct watched_task *task, struct error *err)
{
	struct call call = { .watchdog = watchdog, .task = task };
	struct refusal refusal = { .task = task->order.id };

	if (ioctl(task->listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call.notice) < 0)
		return 0; /* the caller has died, or taken a signal */

	uint32_t action = refusal_judge(watchdog->filter, &call.notice.data, &refusal.denial);
	int outcome = (int)(action & SECCOMP_RET_DATA & ~FILTER_GUARD);
	if (action == SECCOMP_RET_ALLOW) {
		outcome = serve_allowed(&call);
	} else if (action == (SECCOMP_RET_ERRNO | FILTER_DROP_SETID)) {
		outcome = modes_answer(&call);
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
		.val = outcome == CALL_SUCCEEDS ? call.value : 0,
		.error = outcome > 0 ? -outcome : 0,
		.flags = outcome == CALL_GOES_ON ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
	};
	if (!refusal.fatal && outcome != CALL_ANSWERED)
		ioctl(task->listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	return 0;
}

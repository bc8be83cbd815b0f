/* seccomp.c - loading the profile's filter, and answering the calls that it refuses. */
#include "jail/seccomp.h"

#include <endian.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "jail/refusal.h"
#include "jail/watchdog/memory.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define NUMBER offsetof(struct seccomp_data, nr)
#define FIRST_ARGUMENT (offsetof(struct seccomp_data, args) + (BYTE_ORDER == BIG_ENDIAN ? 4 : 0))

/* These come before the profile's test of the architecture, so they may only refuse. */
static const struct sock_filter guard_init[] = {
	/* Init has the program's uid, and would die of a lowered limit with the verdict untold. */
	LOAD(NUMBER),      SKIP_UNLESS(SYS_prlimit64, 3),     LOAD(FIRST_ARGUMENT),
	SKIP_UNLESS(1, 1), RETURN(SECCOMP_RET_ERRNO | EPERM),
};

static const struct sock_filter watch_memfd[] = {
	LOAD(NUMBER),
	SKIP_UNLESS(SYS_memfd_create, 1),
	RETURN(SECCOMP_RET_USER_NOTIF),
};

static bool stays_in_kernel(uint32_t action)
{
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_ERRNO ||
	       action == (SECCOMP_RET_ERRNO | ENOSYS);
}

int seccomp_prepare(struct jail *jail, struct error *err)
{
	const struct filter *filter = jail->filter =
		mmap(NULL, sizeof(*filter), PROT_READ, MAP_SHARED, SETUP_FILTER_FD, 0);
	struct buffer bytes = { 0 };

	if (filter == MAP_FAILED)
		return error_errno(err, "map the filter");
	if (filter->length > BPF_MAXINSNS - ARRAY_SIZE(guard_init) - ARRAY_SIZE(watch_memfd))
		return error_set(err, ERROR_INVALID, "the profile has too many rules");
	buffer_add(&bytes, guard_init, sizeof(guard_init));
	if (!jail_has(jail, CONTROLLER_MEMORY))
		buffer_add(&bytes, watch_memfd, sizeof(watch_memfd));
	buffer_add(&bytes, filter->program, filter->length * sizeof(struct sock_filter));
	jail->program.filter = (struct sock_filter *)bytes.data;
	jail->program.len = (unsigned short)(bytes.size / sizeof(struct sock_filter));

	for (size_t i = jail->program.len - filter->length; i < jail->program.len; i++) {
		struct sock_filter *step = &jail->program.filter[i];
		if (step->code == (BPF_RET | BPF_K) && !stays_in_kernel(step->k))
			step->k = SECCOMP_RET_USER_NOTIF;
	}
	return 0;
}

int seccomp_load(const struct jail *jail, struct error *err)
{
	long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	                  &jail->program);

	if (fd >= 0)
		return (int)fd;
	error_errno(err, "load the seccomp filter");
	if (err->errnum == EBUSY)
		error_remedy(err, "tuckbox cannot run under another supervisor of system calls");
	return -1;
}

/* The kernel's own memfd could be hidden from any census, so the program gets a nameless file that
 * the watchdog can weigh. Returns 0 once the call has been answered, or an errno. */
static int lend_memfd(struct jail *jail, int notify_fd, const struct seccomp_notif *call)
{
	uint32_t flags = (uint32_t)call->data.args[1];

	if (flags & MFD_HUGETLB)
		return EINVAL;
	AUTO_CLOSE int fd = memory_open_file(jail);
	struct seccomp_notif_addfd gift = { .id = call->id,
		                            .flags = SECCOMP_ADDFD_FLAG_SEND,
		                            .srcfd = (uint32_t)fd,
		                            .newfd_flags = flags & MFD_CLOEXEC ? O_CLOEXEC : 0 };
	return fd < 0 || ioctl(notify_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0 ? errno : 0;
}

bool seccomp_answer(struct jail *jail, struct task *task)
{
	struct seccomp_notif call = { 0 };
	struct denial denial;

	if (ioctl(task->notify_fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return true; /* the caller has died, or taken a signal */

	uint32_t action = refusal_judge(jail->filter, &call.data, &denial);
	struct seccomp_notif_resp answer = {
		.id = call.id, .error = -(int)(action & SECCOMP_RET_DATA & ~FILTER_GUARD)
	};
	bool notice = action == (SECCOMP_RET_ERRNO | FILTER_NOTICE);
	if (!stays_in_kernel(action) && !notice)
		result_deny(&task->result, &denial);
	if (notice) {
		jail->noticed = true;
		answer.error = 0;
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	} else if (action == SECCOMP_RET_ALLOW) {
		answer.error = -lend_memfd(jail, task->notify_fd, &call);
		if (!answer.error)
			return true;
	} else if ((action & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ERRNO) {
		return false;
	}
	ioctl(task->notify_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	return true;
}

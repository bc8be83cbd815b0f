/* seccomp.c - preparing and loading the profile's filter. */
#include "jail/seccomp.h"

#include <endian.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "jail/watchdog/refusal.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define KEEP_BITS(mask) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define NUMBER offsetof(struct seccomp_data, nr)
#define ARGUMENT(index)                                                                            \
	(offsetof(struct seccomp_data, args[index]) + (BYTE_ORDER == BIG_ENDIAN ? 4 : 0))

#define WHEN(call, action) LOAD(NUMBER), SKIP_UNLESS(call, 1), RETURN(action)
#define WHEN_BITS(call, index, mask, value, action)                                                \
	LOAD(NUMBER), SKIP_UNLESS(call, 4), LOAD(ARGUMENT(index)), KEEP_BITS(mask),                \
		SKIP_UNLESS(value, 1), RETURN(action)

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif

/* These lists come before the profile's test of the architecture, so they may only refuse a
 * call, or send it to init, which asks the profile. */
static const struct sock_filter guard_init[] = {
	/* Init has the program's uid, and would die of a lowered limit with the verdict untold. */
	WHEN_BITS(SYS_prlimit64, 0, ~0U, 1, SECCOMP_RET_ERRNO | EPERM),
	WHEN_BITS(SYS_prlimit64, 0, ~0U, INIT_THREADS, SECCOMP_RET_ERRNO | EPERM),
};

/* Unless the profile is for debuggers, no process may slip from init's tracing. */
static const struct sock_filter guard_tracing[] = {
	WHEN_BITS(SYS_clone, 0, CLONE_UNTRACED, CLONE_UNTRACED, SECCOMP_RET_ERRNO | EPERM),
};

/* Where no cgroup counts memory. See watchdog/calls.c. */
static const struct sock_filter watch_memory[] = {
	WHEN(SYS_memfd_create, SECCOMP_RET_USER_NOTIF),
	WHEN_BITS(SYS_MAP, 3, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS,
	          SECCOMP_RET_USER_NOTIF),
	/* Nothing shows how large a ruleset is. */
	WHEN(SYS_landlock_create_ruleset, SECCOMP_RET_ERRNO | ENOSYS),
	LOAD(NUMBER),
	SKIP_UNLESS(SYS_setsockopt, 5),
	LOAD(ARGUMENT(1)),
	SKIP_UNLESS(SOL_SOCKET, 3),
	LOAD(ARGUMENT(2)),
	SKIP_UNLESS(SO_SNDBUF, 1),
	RETURN(SECCOMP_RET_USER_NOTIF),
};

int seccomp_prepare(struct jail *jail, struct error *err)
{
	const struct filter *filter = jail->filter =
		mmap(NULL, sizeof(*filter), PROT_READ, MAP_SHARED, SETUP_FILTER_FD, 0);
	struct buffer bytes = { 0 };

	if (filter == MAP_FAILED)
		return error_errno(err, "map the filter");
	if (filter->length > BPF_MAXINSNS - ARRAY_SIZE(guard_init) - ARRAY_SIZE(guard_tracing) -
	                             ARRAY_SIZE(watch_memory))
		return error_set(err, ERROR_INVALID, "the profile has too many rules");
	buffer_add(&bytes, guard_init, sizeof(guard_init));
	if (!refusal_allows(filter, SYS_ptrace))
		buffer_add(&bytes, guard_tracing, sizeof(guard_tracing));
	if (!jail_has(jail, CONTROLLER_MEMORY))
		buffer_add(&bytes, watch_memory, sizeof(watch_memory));
	buffer_add(&bytes, filter->program, filter->length * sizeof(struct sock_filter));
	jail->program.filter = (struct sock_filter *)bytes.data;
	jail->program.len = (unsigned short)(bytes.size / sizeof(struct sock_filter));

	for (size_t i = jail->program.len - filter->length; i < jail->program.len; i++) {
		struct sock_filter *step = &jail->program.filter[i];
		if (step->code == (BPF_RET | BPF_K) && !refusal_stays_in_kernel(step->k))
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

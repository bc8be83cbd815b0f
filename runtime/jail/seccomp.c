/* seccomp.c - preparing and loading the profile's filter. */
#include "jail/seccomp.h"

#include <endian.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/cores.h"
#include "jail/watchdog/ids.h"
#include "jail/watchdog/refusal.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define KEEP_BITS(mask) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define SKIP_IF(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define NUMBER offsetof(struct seccomp_data, nr)
#define ARGUMENT(index)                                                                            \
	(offsetof(struct seccomp_data, args[index]) + (BYTE_ORDER == BIG_ENDIAN ? 4 : 0))

/* A rule starts and ends with the call's number loaded. The kernel runs the filter for every number
 * when it is installed, so a rule should cost the other calls one step. */
#define WHEN(call, action) SKIP_UNLESS(call, 1), RETURN(action)
#define WHEN_BITS(call, index, mask, value, action)                                                \
	SKIP_UNLESS(call, 5), LOAD(ARGUMENT(index)), KEEP_BITS(mask), SKIP_UNLESS(value, 1),       \
		RETURN(action), LOAD(NUMBER)
#define WHEN_BOTH(call, index, value, other_index, other_value, action)                            \
	SKIP_UNLESS(call, 6), LOAD(ARGUMENT(index)), SKIP_UNLESS(value, 3),                        \
		LOAD(ARGUMENT(other_index)), SKIP_UNLESS(other_value, 1), RETURN(action),          \
		LOAD(NUMBER)

/* These lists come before the profile's test of the architecture, so they may only refuse a
 * call, or send it to init, which asks the profile. */
static const struct sock_filter guard_init[] = {
	LOAD(NUMBER),
	/* Init has the program's uid, and would die of a lowered limit with the verdict untold. */
	SKIP_UNLESS(SYS_prlimit64, 5),
	LOAD(ARGUMENT(0)),
	SKIP_IF(0, 2),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, INIT_THREADS, 1, 0),
	RETURN(SECCOMP_RET_ERRNO | EPERM),
	LOAD(NUMBER),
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
	WHEN_BOTH(SYS_setsockopt, 1, SOL_SOCKET, 2, SO_SNDBUF, SECCOMP_RET_USER_NOTIF),
};

/* Where an overlay is writable. See watchdog/renames.h. */
static const struct sock_filter watch_renames[] = {
#ifdef SYS_rename
	WHEN(SYS_rename, SECCOMP_RET_USER_NOTIF),
#endif
#ifdef SYS_renameat
	WHEN(SYS_renameat, SECCOMP_RET_USER_NOTIF),
#endif
	WHEN(SYS_renameat2, SECCOMP_RET_USER_NOTIF),
};

/* Holds the program back until init traces it. */
static const struct sock_filter watch_start[] = {
	WHEN_BITS(SYS_prlimit64, 4, ~0U, FILTER_OWN_CALL, SECCOMP_RET_USER_NOTIF),
};

/* The calls that give a file to another owner, and which argument is the uid. The gid follows. */
static const struct owner_call {
	int number, index;
} owner_calls[] = {
#ifdef SYS_chown
	{ ID_CALL(chown), 1 },
	{ ID_CALL(lchown), 1 },
#endif
	{ ID_CALL(fchown), 1 },
	{ SYS_fchownat, 2 },
};

/* More than seccomp_load adds. */
enum { MAX_ID_STEPS = 256 };

#define ADD_STEPS(program, ...)                                                                    \
	buffer_add(program, (struct sock_filter[]){ __VA_ARGS__ },                                 \
	           sizeof((struct sock_filter[]){ __VA_ARGS__ }))

/* The kernel would say EINVAL, since the namespace has no other id. `ids` are the process's own,
 * for `count` arguments from `first` on. */
static void refuse_other_ids(struct buffer *program, int number, int first, unsigned count,
                             const uint32_t *ids)
{
	ADD_STEPS(program, SKIP_UNLESS(number, 4 * count + 1));
	for (unsigned i = 0; i < count; i++)
		ADD_STEPS(program, LOAD(ARGUMENT(0) + (first + i) * sizeof(uint64_t)),
		          SKIP_IF(UINT32_MAX, 2), SKIP_IF(ids[i], 1),
		          RETURN(SECCOMP_RET_ERRNO | EPERM));
	ADD_STEPS(program, RETURN(SECCOMP_RET_ALLOW));
}

static bool may_change_ids(uint64_t capabilities)
{
	return capabilities & (1 << CAP_SETUID | 1 << CAP_SETGID);
}

/* Init must trace a process to keep signals from failing the calls that it answers; see
 * watchdog/restart.h. That slows forks and signals, so it starts with the first timer, unless init
 * answers calls as common as getuid and rename. Then it starts with a call that libc makes before
 * main, since init cannot trace the process until that has left the jail's code. */
static void add_signal_rules(struct buffer *program, bool from_start)
{
	if (from_start)
		ADD_STEPS(program, WHEN(SYS_set_tid_address, SECCOMP_RET_USER_NOTIF));
	else
		ADD_STEPS(program, WHEN(SYS_setitimer, SECCOMP_RET_USER_NOTIF),
		          WHEN(SYS_timer_create, SECCOMP_RET_USER_NOTIF));
}

/* What becomes of a call that the profile allows, given that the sandbox has one id. */
static void add_id_rules(struct buffer *program, const struct task *task, uint64_t capabilities)
{
	const uint32_t uid = task->uid, gid = task->gid;
	bool changes_ids = may_change_ids(capabilities);

	for (const struct owner_call *call = owner_calls;
	     call < owner_calls + ARRAY_SIZE(owner_calls); call++)
		if (capabilities & 1 << CAP_CHOWN)
			ADD_STEPS(program, WHEN(call->number, SECCOMP_RET_ERRNO));
		else
			refuse_other_ids(program, call->number, call->index, 2,
			                 (uint32_t[]){ uid, gid });
	for (const struct id_call *call = id_calls; call->answer; call++) {
		uint32_t id = call->of_group ? gid : uid;
		if (changes_ids)
			ADD_STEPS(program, WHEN(call->number, SECCOMP_RET_USER_NOTIF));
		else if (call->id_count)
			refuse_other_ids(program, call->number, 0, call->id_count,
			                 (uint32_t[]){ id, id, id });
	}
	/* RLIMIT_LOCKS carries a process's ids, and pam_limits resets every limit. Setting it does
	 * nothing, unless the old value is asked for. */
	if (changes_ids)
		ADD_STEPS(program,
		          WHEN_BITS(SYS_prctl, 0, ~0U, PR_SET_KEEPCAPS, SECCOMP_RET_USER_NOTIF),
		          WHEN_BITS(SYS_setrlimit, 0, ~0U, RLIMIT_LOCKS, SECCOMP_RET_ERRNO),
		          WHEN_BOTH(SYS_prlimit64, 1, RLIMIT_LOCKS, 3, 0, SECCOMP_RET_ERRNO));
	ADD_STEPS(program, RETURN(SECCOMP_RET_ALLOW));
}

static bool has_writable_overlay(const struct spec *spec)
{
	return (spec->writable && spec->layers.count) || spec_has_mount(spec, MOUNT_HOST_OVERLAY);
}

/* Of the calls that the profile allows, those that would tell the host's size go to init. */
static void add_size_rules(struct buffer *program, const struct jail *jail)
{
	cpu_set_t all;

	ADD_STEPS(program, WHEN(SYS_sysinfo, SECCOMP_RET_USER_NOTIF));
	if (cores_first(0, CPU_SETSIZE, &all) == 0 && (uint32_t)CPU_COUNT(&all) > jail->spec->cores)
		ADD_STEPS(program, WHEN(SYS_sched_getaffinity, SECCOMP_RET_USER_NOTIF));
}

int seccomp_prepare(struct jail *jail, struct error *err)
{
	const struct filter *filter = jail->filter =
		mmap(NULL, sizeof(*filter), PROT_READ, MAP_SHARED, SETUP_FILTER_FD, 0);
	struct buffer bytes = { 0 };

	if (filter == MAP_FAILED)
		return error_errno(err, "map the filter");
	buffer_add(&bytes, guard_init, sizeof(guard_init));
	if (!refusal_allows(filter, SYS_ptrace))
		buffer_add(&bytes, guard_tracing, sizeof(guard_tracing));
	if (!jail_has(jail, CONTROLLER_MEMORY))
		buffer_add(&bytes, watch_memory, sizeof(watch_memory));
	if (has_writable_overlay(jail->spec))
		buffer_add(&bytes, watch_renames, sizeof(watch_renames));
	if (jail->spec->records_calls)
		buffer_add(&bytes, watch_start, sizeof(watch_start));
	if (bytes.size / sizeof(struct sock_filter) + filter->length > BPF_MAXINSNS - MAX_ID_STEPS)
		return error_set(err, ERROR_INVALID, "the profile has too many rules");
	buffer_add(&bytes, filter->program, filter->length * sizeof(struct sock_filter));
	jail->program.filter = (struct sock_filter *)bytes.data;
	jail->program.len = (unsigned short)(bytes.size / sizeof(struct sock_filter));

	for (size_t i = jail->program.len - filter->length; i < jail->program.len; i++) {
		struct sock_filter *step = &jail->program.filter[i];
		if (step->code != (BPF_RET | BPF_K))
			continue;
		if (step->k == SECCOMP_RET_ALLOW) /* on to the rules that seccomp_load appends */
			*step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA,
			                                     jail->program.len - i - 1);
		else if (!refusal_stays_in_kernel(step->k))
			step->k = SECCOMP_RET_USER_NOTIF;
	}
	return 0;
}

static long load(const struct buffer *steps, unsigned flags)
{
	const struct sock_fprog program = { (unsigned short)(steps->size /
		                                             sizeof(struct sock_filter)),
		                            (struct sock_filter *)steps->data };

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
	               SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program);
}

int seccomp_load(const struct jail *jail, const struct task *task, struct error *err)
{
	AUTO_BUFFER struct buffer steps = { 0 };

	buffer_add(&steps, jail->program.filter, jail->program.len * sizeof(struct sock_filter));
	ADD_STEPS(&steps, LOAD(NUMBER));
	add_size_rules(&steps, jail);
	if (!refusal_allows(jail->filter, SYS_ptrace)) /* a thread can have only one tracer */
		add_signal_rules(&steps, may_change_ids(jail_capabilities(jail, task)) ||
		                                 has_writable_overlay(jail->spec));
	add_id_rules(&steps, task, jail_capabilities(jail, task));

	/* From Linux 5.19, a signal can interrupt a call only until init has taken it up. */
	long fd = load(&steps, SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
	if (fd < 0 && errno == EINVAL)
		fd = load(&steps, 0);
	if (fd >= 0)
		return (int)fd;
	error_errno(err, "load the seccomp filter");
	if (err->errnum == EBUSY)
		error_remedy(err, "tuckbox cannot run under another supervisor of system calls");
	return -1;
}

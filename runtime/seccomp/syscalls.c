/* syscalls.c - the names of this architecture's system calls, and of their arguments' values. */
#include "seccomp/syscalls.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/suggest.h"

enum { NUMBER_COUNT = 512, ARM_PRIVATE_FIRST = 0xf0001, ARM_PRIVATE_LAST = 0xf0006 };

/* What an older libseccomp lacks. These have the same number on every architecture. */
enum { FIRST_RECENT = 447 };
static const char *const recent_calls[] = {
	"memfd_secret",      "process_mrelease",  "futex_waitv",      "set_mempolicy_home_node",
	"cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
	"futex_wait",        "futex_requeue",     "statmount",        "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",      "file_setattr",
};

/* Recent too, but not on every architecture. Other allow-lists name them. */
static const char *const rare_calls[] = { "uretprobe", "uprobe", "riscv_hwprobe" };

#define NAMED(constant)                                                                            \
	{                                                                                          \
#constant, constant                                                                \
	}

/* clang-format off */
static const struct constant {
	const char *name;
	uint32_t value;
} constants[] = {
	NAMED(AF_UNIX), NAMED(AF_INET), NAMED(AF_INET6), NAMED(AF_NETLINK), NAMED(AF_PACKET),
	NAMED(AF_ALG), NAMED(AF_VSOCK), NAMED(AF_BLUETOOTH), NAMED(AF_CAN),
	NAMED(SOCK_STREAM), NAMED(SOCK_DGRAM), NAMED(SOCK_RAW), NAMED(SOCK_SEQPACKET),
	NAMED(SOCK_CLOEXEC), NAMED(SOCK_NONBLOCK),
	NAMED(IPPROTO_TCP), NAMED(IPPROTO_UDP), NAMED(IPPROTO_UDPLITE), NAMED(IPPROTO_ICMP),
	NAMED(IPPROTO_ICMPV6), NAMED(IPPROTO_SCTP), NAMED(IPPROTO_MPTCP),
	NAMED(NETLINK_ROUTE), NAMED(NETLINK_SOCK_DIAG), NAMED(NETLINK_AUDIT),
	NAMED(CLONE_NEWUSER), NAMED(CLONE_NEWNS), NAMED(CLONE_NEWPID), NAMED(CLONE_NEWNET),
	NAMED(CLONE_NEWIPC), NAMED(CLONE_NEWUTS), NAMED(CLONE_NEWCGROUP), NAMED(CLONE_THREAD),
	NAMED(CLONE_VM), NAMED(CLONE_VFORK), NAMED(CLONE_FS), NAMED(CLONE_FILES),
	NAMED(CLONE_SYSVSEM), NAMED(CLONE_PARENT),
	NAMED(O_RDONLY), NAMED(O_WRONLY), NAMED(O_RDWR), NAMED(O_ACCMODE), NAMED(O_CREAT),
	NAMED(O_TRUNC), NAMED(O_APPEND), NAMED(O_DIRECTORY), NAMED(O_TMPFILE),
	NAMED(O_NOATIME), NAMED(F_SETFL),
	NAMED(S_ISUID), NAMED(S_ISGID), NAMED(S_IFMT), NAMED(S_IFIFO),
	NAMED(PROT_READ), NAMED(PROT_WRITE), NAMED(PROT_EXEC),
	NAMED(MAP_SHARED), NAMED(MAP_PRIVATE), NAMED(MAP_ANONYMOUS),
	NAMED(TIOCSTI), NAMED(TIOCLINUX), NAMED(TIOCSETD), NAMED(TIOCSCTTY), NAMED(TIOCGWINSZ),
	NAMED(TCGETS), NAMED(FIONREAD), NAMED(FIONBIO), NAMED(FIOCLEX),
	NAMED(PER_LINUX), NAMED(PER_LINUX32), NAMED(UNAME26), NAMED(ADDR_NO_RANDOMIZE),
};
/* clang-format on */

static void add_call(struct filter *filter, int number)
{
	AUTO_FREE char *known = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
	size_t recent = (size_t)number - FIRST_RECENT;
	const char *name =
		!known && recent < ARRAY_SIZE(recent_calls) ? recent_calls[recent] : known;

	if (!name)
		return;
	struct filter_call *call = &filter->calls[filter->call_count++];
	call->number = number;
	snprintf(call->name, sizeof(call->name), "%s", name);
}

void syscalls_list(struct filter *filter)
{
	filter->call_count = 0;
	for (int number = 0; number < NUMBER_COUNT; number++)
		add_call(filter, number);
	for (int number = ARM_PRIVATE_FIRST; number <= ARM_PRIVATE_LAST; number++)
		add_call(filter, number);
}

int syscalls_find(const struct filter *filter, const char *name, struct error *err)
{
	struct suggestion nearest = { .typed = name };

	for (uint32_t i = 0; i < filter->call_count; i++)
		if (strcmp(filter->calls[i].name, name) == 0)
			return (int)i;
	if (seccomp_syscall_resolve_name(name) != __NR_SCMP_ERROR)
		return SYSCALL_ELSEWHERE;
	for (size_t i = 0; i < ARRAY_SIZE(rare_calls); i++)
		if (strcmp(rare_calls[i], name) == 0)
			return SYSCALL_ELSEWHERE;
	for (uint32_t i = 0; i < filter->call_count; i++)
		suggest_offer(&nearest, filter->calls[i].name);
	return error_set(err, ERROR_INVALID, "unknown system call '%.64s'; did you mean '%s'?",
	                 name, nearest.best);
}

int syscalls_constant(const char *name, uint32_t *out, struct error *err)
{
	struct suggestion nearest = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (strcasecmp(constants[i].name, name) == 0) {
			*out = constants[i].value;
			return 0;
		}
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		suggest_offer(&nearest, constants[i].name);
	return error_set(err, ERROR_INVALID, "unknown constant '%.64s'; write %s or a number", name,
	                 nearest.best);
}

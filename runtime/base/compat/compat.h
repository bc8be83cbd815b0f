/* compat.h - what glibc 2.36 has, and glibc 2.31 or musl lacks.
 *
 * The makefile includes this before every source, so no other file asks which C library it has.
 * Each macro follows the header that may declare its name, and so replaces a newer library's
 * function without a clash. The headers beside this one wrap the system's of the same
 * name. tools/check-libc shows what is still missing. */
#pragma once

#include <features.h>

/* Word for word as in the headers of Linux 5.19, so that those may define them again. */
#define SECCOMP_ADDFD_FLAG_SEND (1UL << 1)
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)

/* musl has no statx before 1.2.5, and then one with fewer fields than the kernel's. */
#ifndef __GLIBC__
#define statx musl_statx
#define statx_timestamp musl_statx_timestamp
#include <sys/stat.h>
#undef statx
#undef statx_timestamp
#include <linux/stat.h>
#endif

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 36
#define COMPAT_WRAPPERS

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/close_range.h>
#include <linux/mount.h>

/* Newer than glibc 2.31, or than the headers of Linux 5.10. */
#ifndef SYS_openat2
#define SYS_close_range 436
#define SYS_openat2 437
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_mount_setattr
#define SYS_mount_setattr 442
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_add_rule 445
#define SYS_landlock_restrict_self 446
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC (1U << 2)
#endif
#ifndef MOUNT_ATTR_SIZE_VER0
#define MOUNT_ATTR_IDMAP 0x00100000
struct mount_attr {
	uint64_t attr_set, attr_clr, propagation, userns_fd;
};
#endif

#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif
#ifndef GRND_INSECURE
#define GRND_INSECURE 4
#endif
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 32
#define IPPROTO_MPTCP 262
#endif
#define P_PIDFD ((idtype_t)3)

#define COMPAT_CALL(name, ...) ({ (int)syscall(SYS_##name, __VA_ARGS__); })
#define close_range(...) COMPAT_CALL(close_range, __VA_ARGS__)
#define fsconfig(...) COMPAT_CALL(fsconfig, __VA_ARGS__)
#define fsmount(...) COMPAT_CALL(fsmount, __VA_ARGS__)
#define fsopen(...) COMPAT_CALL(fsopen, __VA_ARGS__)
#define fspick(...) COMPAT_CALL(fspick, __VA_ARGS__)
#define mount_setattr(...) COMPAT_CALL(mount_setattr, __VA_ARGS__)
#define move_mount(...) COMPAT_CALL(move_mount, __VA_ARGS__)
#define open_tree(...) COMPAT_CALL(open_tree, __VA_ARGS__)

#define arc4random compat_arc4random
#define fchmodat compat_fchmodat
#define posix_spawn_file_actions_addclosefrom_np compat_addclosefrom
#define sigabbrev_np compat_sigabbrev
#define strerrorname_np compat_strerrorname

uint32_t compat_arc4random(void);
int compat_fchmodat(int dir_fd, const char *name, mode_t mode, int flags);
int compat_addclosefrom(posix_spawn_file_actions_t *actions, int first);
const char *compat_sigabbrev(int number);
const char *compat_strerrorname(int number);
#endif

#ifndef __GLIBC__
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/ttydefaults.h>

#ifndef SEEK_DATA
#define SEEK_DATA 3
#define SEEK_HOLE 4
#endif
#ifndef ALLPERMS
#define ACCESSPERMS 0777
#define ALLPERMS 07777
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE (1 << 0)
#define RENAME_EXCHANGE (1 << 1)
#define RENAME_WHITEOUT (1 << 2)
#endif

#define TEMP_FAILURE_RETRY(call)                                                                   \
	({                                                                                         \
		long retried;                                                                      \
		while ((retried = (long)(call)) == -1 && errno == EINTR)                           \
			continue;                                                                  \
		retried;                                                                           \
	})

#define statx(...) COMPAT_CALL(statx, __VA_ARGS__)
#define renameat2(...) COMPAT_CALL(renameat2, __VA_ARGS__)
/* musl has these two, but they only fail. */
#define sched_getscheduler(...) COMPAT_CALL(sched_getscheduler, __VA_ARGS__)
#define sched_setscheduler(...) COMPAT_CALL(sched_setscheduler, __VA_ARGS__)
/* musl takes the request as an int. */
#define ioctl(fd, request, ...) ioctl(fd, (int)(request), ##__VA_ARGS__)

/* musl's allocator has no settings, and gives memory back by itself. */
#define mallopt(setting, value) ((void)0)
#define malloc_trim(padding) ((void)0)

/* musl's resolver keeps no state. From 1.2.4 it asks again over TCP by itself. */
#define res_ninit(state) ((void)(state), 0)
#define res_nsend(state, ...) res_send(__VA_ARGS__)
#define res_nclose(state) ((void)0)

static inline char *compat_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (char *)(slash ? slash + 1 : path);
}
#define basename(path) compat_basename(path)
#endif

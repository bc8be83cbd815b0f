/* compat.c - the functions of compat.h that are more than a system call. */
#include <stdio.h>

#include "base/scope.h"

#ifdef COMPAT_WRAPPERS

#define E(name) [E##name] = "E" #name
#define S(name) [SIG##name] = #name

/* clang-format off */
static const char *const errno_names[] = {
	E(PERM), E(NOENT), E(SRCH), E(INTR), E(IO), E(NXIO), E(2BIG), E(NOEXEC), E(BADF), E(CHILD),
	E(AGAIN), E(NOMEM), E(ACCES), E(FAULT), E(NOTBLK), E(BUSY), E(EXIST), E(XDEV), E(NODEV),
	E(NOTDIR), E(ISDIR), E(INVAL), E(NFILE), E(MFILE), E(NOTTY), E(TXTBSY), E(FBIG), E(NOSPC),
	E(SPIPE), E(ROFS), E(MLINK), E(PIPE), E(DOM), E(RANGE), E(DEADLK), E(NAMETOOLONG), E(NOLCK),
	E(NOSYS), E(NOTEMPTY), E(LOOP), E(NOMSG), E(IDRM), E(CHRNG), E(L2NSYNC), E(L3HLT), E(L3RST),
	E(LNRNG), E(UNATCH), E(NOCSI), E(L2HLT), E(BADE), E(BADR), E(XFULL), E(NOANO), E(BADRQC),
	E(BADSLT), E(BFONT), E(NOSTR), E(NODATA), E(TIME), E(NOSR), E(NONET), E(NOPKG), E(REMOTE),
	E(NOLINK), E(ADV), E(SRMNT), E(COMM), E(PROTO), E(MULTIHOP), E(DOTDOT), E(BADMSG),
	E(OVERFLOW), E(NOTUNIQ), E(BADFD), E(REMCHG), E(LIBACC), E(LIBBAD), E(LIBSCN), E(LIBMAX),
	E(LIBEXEC), E(ILSEQ), E(RESTART), E(STRPIPE), E(USERS), E(NOTSOCK), E(DESTADDRREQ),
	E(MSGSIZE), E(PROTOTYPE), E(NOPROTOOPT), E(PROTONOSUPPORT), E(SOCKTNOSUPPORT), E(OPNOTSUPP),
	E(PFNOSUPPORT), E(AFNOSUPPORT), E(ADDRINUSE), E(ADDRNOTAVAIL), E(NETDOWN), E(NETUNREACH),
	E(NETRESET), E(CONNABORTED), E(CONNRESET), E(NOBUFS), E(ISCONN), E(NOTCONN), E(SHUTDOWN),
	E(TOOMANYREFS), E(TIMEDOUT), E(CONNREFUSED), E(HOSTDOWN), E(HOSTUNREACH), E(ALREADY),
	E(INPROGRESS), E(STALE), E(UCLEAN), E(NOTNAM), E(NAVAIL), E(ISNAM), E(REMOTEIO), E(DQUOT),
	E(NOMEDIUM), E(MEDIUMTYPE), E(CANCELED), E(NOKEY), E(KEYEXPIRED), E(KEYREVOKED),
	E(KEYREJECTED), E(OWNERDEAD), E(NOTRECOVERABLE), E(RFKILL), E(HWPOISON),
};

static const char *const signal_names[] = {
	S(HUP), S(INT), S(QUIT), S(ILL), S(TRAP), S(ABRT), S(BUS), S(FPE), S(KILL), S(USR1),
	S(SEGV), S(USR2), S(PIPE), S(ALRM), S(TERM), S(STKFLT), S(CHLD), S(CONT), S(STOP), S(TSTP),
	S(TTIN), S(TTOU), S(URG), S(XCPU), S(XFSZ), S(VTALRM), S(PROF), S(WINCH), S(POLL), S(PWR),
	S(SYS),
};
/* clang-format on */

const char *compat_strerrorname(int number)
{
	return (size_t)number < ARRAY_SIZE(errno_names) ? errno_names[number] : NULL;
}

const char *compat_sigabbrev(int number)
{
	return (size_t)number < ARRAY_SIZE(signal_names) ? signal_names[number] : NULL;
}

uint32_t compat_arc4random(void)
{
	uint32_t value;

	if (getrandom(&value, sizeof(value), GRND_INSECURE) != sizeof(value))
		abort();
	return value;
}

/* glibc 2.31 refuses AT_SYMLINK_NOFOLLOW for every file, not only for links. */
int compat_fchmodat(int dir_fd, const char *name, mode_t mode, int flags)
{
	char path[32];
	struct stat file;

	if (!(flags & AT_SYMLINK_NOFOLLOW))
		return (int)syscall(SYS_fchmodat, dir_fd, name, mode);

	AUTO_CLOSE int fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &file) < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!S_ISLNK(file.st_mode) && syscall(SYS_fchmodat, AT_FDCWD, path, mode) == 0)
		return 0;
	if (S_ISLNK(file.st_mode) || errno == ENOENT)
		errno = EOPNOTSUPP;
	return -1;
}

/* Closes what is open now and would survive the exec. What earlier actions open is not seen. */
int compat_addclosefrom(posix_spawn_file_actions_t *actions, int first)
{
	AUTO_CLOSEDIR DIR *open_fds = opendir("/proc/self/fd");
	int failure = open_fds ? 0 : errno;

	for (const struct dirent *entry; open_fds && !failure && (entry = readdir(open_fds));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd >= first && fcntl(fd, F_GETFD) == 0)
			failure = posix_spawn_file_actions_addclose(actions, fd);
	}
	return failure;
}

#endif

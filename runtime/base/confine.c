/* confine.c - confining a process before it parses hostile bytes. */
#include "base/confine.h"

#include <libgen.h>
#include <limits.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/privilege.h"
#include "base/spawn.h"
#include "base/userns.h"

#define RESOLV_CONF "/etc/resolv.conf"

enum { COPY_MAX_BYTES = 16 << 20 };

/* Each row is allowed if the confinement has one of its flags, or if the row has none. Names that
 * an architecture lacks are skipped. */
static const struct {
	unsigned flags;
	const char *names;
} plain_calls[] = {
#ifdef __SANITIZE_ADDRESS__
	{ 0, "sigaltstack sched_getaffinity gettid getpid prlimit64" },
#endif
	{ 0, "read readv pread64 write writev sendmsg recvmsg close poll ppoll ppoll_time64 lseek "
	     "_llseek brk mmap mmap2 mremap munmap mprotect madvise getrandom exit exit_group "
	     "futex futex_time64 rseq set_robust_list rt_sigaction rt_sigprocmask rt_sigreturn "
	     "restart_syscall clock_gettime clock_gettime64 gettimeofday" },
	{ CONFINE_NETWORK | CONFINE_DIRECTORY,
	  "open stat stat64 lstat lstat64 " /* musl's, where the architecture has them */
	  "openat openat2 getdents64 fstat fstat64 newfstatat fstatat64 statx readlinkat fcntl64 "
	  "fcntl fstatfs fstatfs64 faccessat faccessat2 access sendfile sendfile64 dup" },
	{ CONFINE_NETWORK,
	  "connect accept4 bind shutdown send sendto sendmmsg recv recvfrom uname "
	  "getsockname getpeername getsockopt setsockopt getpid pipe2 eventfd2 splice" },
	{ CONFINE_DIRECTORY,
	  "mkdirat symlinkat linkat unlinkat renameat renameat2 mknodat fchmod fchmodat fchown "
	  "fchown32 fchownat utimensat utimensat_time64 pwrite64 ftruncate ftruncate64 fsetxattr "
	  "fgetxattr umask fsync syncfs" },
};

#define IS(number, value)                                                                          \
	{                                                                                          \
		number, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                      \
	}

static const struct {
	unsigned flags;
	int call;
	struct scmp_arg_cmp arguments[2];
} checked_calls[] = {
	{ CONFINE_THREADS,
	  SCMP_SYS(clone),
	  { { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD } } },
	{ CONFINE_NETWORK, SCMP_SYS(socket), { IS(0, AF_INET) } },
	{ CONFINE_NETWORK, SCMP_SYS(socket), { IS(0, AF_INET6) } },
	{ CONFINE_NETWORK, SCMP_SYS(socket), { IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE) } },
	/* A pair of datagram sockets could send to any abstract address. */
	{ CONFINE_NETWORK, SCMP_SYS(socketpair), { { 1, SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM } } },
	{ CONFINE_NETWORK, SCMP_SYS(ioctl), { IS(1, FIONREAD) } },
};

static int add_rules(scmp_filter_ctx filter, unsigned allowed)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings names = { 0 };
	int failure = 0;

	for (size_t i = 0; i < ARRAY_SIZE(plain_calls); i++)
		if (!plain_calls[i].flags || plain_calls[i].flags & allowed)
			strings_split(&arena, &names, plain_calls[i].names, " ");
	for (size_t i = 0; i < names.count && !failure; i++) {
		int call = seccomp_syscall_resolve_name(names.items[i]);
		if (call != __NR_SCMP_ERROR)
			failure = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(checked_calls) && !failure; i++) {
		const struct scmp_arg_cmp *arguments = checked_calls[i].arguments;
		if (checked_calls[i].flags & allowed)
			failure = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW,
			                                 checked_calls[i].call,
			                                 arguments[1].op ? 2 : 1, arguments);
	}
	return failure;
}

/* ENOSYS makes libc fall back from a newer call, such as clone3, to one that is listed. */
static int load_filter(unsigned allowed, struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int failure = filter ? add_rules(filter, allowed) : -ENOMEM;

	if (!failure)
		failure = seccomp_load(filter);
	seccomp_release(filter);
	errno = -failure;
	return failure ? error_errno(err, "load a system call filter") : 0;
}

static int enter_directory(int directory_fd, struct error *err)
{
	if (fchdir(directory_fd) < 0 || chroot(".") < 0)
		return error_errno(err, "change the root directory");
	return 0;
}

static struct strings system_paths(struct arena *arena)
{
	AUTO_FREE char *real = realpath(RESOLV_CONF, NULL);
	struct strings paths = { 0 };
	char link[PATH_MAX] = "";

	strings_split(arena, &paths,
	              "/etc /usr /lib /lib64 /nix/store /gnu/store /var/lib/ca-certificates", " ");
	if (real && readlink(RESOLV_CONF, link, sizeof(link) - 1) > 0) {
		char *targets[] = { arena_text(arena, real),
			            arena_format(arena, "%s%s", link[0] == '/' ? "" : "/etc/",
			                         link) };
		/* Network managers replace the file by renaming, which only a mount of its
		 * directory shows. A directory at the top, such as /run, holds too much else. */
		const bool at_top = strchr(real + 1, '/') == strrchr(real + 1, '/');

		for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
			strings_add(arena, &paths, at_top ? targets[i] : dirname(targets[i]));
	}
	return paths;
}

static int pivot_to_empty_root(struct error *err)
{
	AUTO_CLOSE int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
	AUTO_CLOSE int root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
	                              ? -1
	                              : fsmount(context, FSMOUNT_CLOEXEC, 0);

	if (root < 0 || move_mount(root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_errno(err, "change to an empty root directory");
	return 0;
}

static int attach_tree(struct arena *arena, int tree_fd, const char *path, struct error *err)
{
	struct stat tree, present;

	if (fstat(tree_fd, &tree) < 0)
		return error_errno(err, "examine %s", path);
	if (stat(path, &present) == 0 && present.st_dev == tree.st_dev &&
	    present.st_ino == tree.st_ino)
		return 0;
	if (file_make_dirs(AT_FDCWD, dirname(arena_text(arena, path)), 0755, err) < 0)
		return -1;
	if (((S_ISDIR(tree.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG, 0)) < 0 &&
	     errno != EEXIST) ||
	    move_mount(tree_fd, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return error_errno(err, "mount %s", path);
	return 0;
}

static int open_source(const struct confined_path *path)
{
	if (path->copy)
		return open(path->source, O_RDONLY | O_CLOEXEC);
	return open_tree(AT_FDCWD, path->source,
	                 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
}

static int write_copy(int source_fd, const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	AUTO_BUFFER struct buffer content = { 0 };

	if (file_read_fd(source_fd, COPY_MAX_BYTES, &content, err) < 0)
		return error_wrap(err, "copy to %s", path);
	if (fd < 0 || file_write_fd(fd, content.data, content.size) < 0)
		return error_errno(err, "write %s", path);
	return 0;
}

/* Builds a read-only root that holds `paths` and nothing else. */
static int enter_view(struct arena *arena, const struct confined_paths *paths, struct error *err)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV };
	int *trees = arena_alloc(arena, paths->count * sizeof(*trees));

	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_errno(err, "create a mount namespace");
	for (size_t i = 0; i < paths->count; i++)
		trees[i] = open_source(&paths->items[i]);
	umask(022);

	int result = pivot_to_empty_root(err);
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_CLOSE int tree_fd = trees[i];
		const struct confined_path *path = &paths->items[i];

		if (result == 0 && tree_fd >= 0)
			result = path->copy ? write_copy(tree_fd, path->target, err)
			                    : attach_tree(arena, tree_fd, path->target, err);
	}
	if (result == 0 &&
	    mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof(read_only)) < 0)
		return error_errno(err, "make the root directory read-only");
	return result;
}

static uint64_t held_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = { 0 };

	capget(&header, words);
	return (uint64_t)words[1].permitted << 32 | words[0].permitted;
}

static int change_root(const struct confinement *confinement, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const bool directory = confinement->allowed & CONFINE_DIRECTORY;

	if (!directory && !(confinement->allowed & CONFINE_NETWORK))
		return 0; /* the filter allows no call that takes a path */
	/* An ordinary user may change its root only in a user namespace of its own. */
	if (!(held_capabilities() >> (directory ? CAP_SYS_CHROOT : CAP_SYS_ADMIN) & 1) &&
	    userns_enter(AT_FDCWD, geteuid(), getegid(), err) < 0)
		return -1;
	if (directory)
		return enter_directory(confinement->directory_fd, err);

	const struct strings system = system_paths(&arena);
	struct confined_paths paths = { 0 };

	for (size_t i = 0; i < system.count; i++)
		*LIST_ADD(&arena, &paths) =
			(struct confined_path){ system.items[i], system.items[i], false };
	for (size_t i = 0; i < confinement->readable.count; i++)
		*LIST_ADD(&arena, &paths) = confinement->readable.items[i];
	return enter_view(&arena, &paths, err);
}

int confine_self(const struct confinement *confinement, struct error *err)
{
	const uint64_t kept = confinement->capabilities & held_capabilities();
	int death_signal = 0;
	pid_t parent = getppid();

	prctl(PR_GET_PDEATHSIG, &death_signal);
	if (change_root(confinement, err) < 0) {
		error_wrap(err, "confine a helper");
		return error_remedy(err, "run `tuckbox doctor`");
	}
	if (privilege_drop(confinement->uid, confinement->gid, kept, err) < 0)
		return -1;
	/* A change of user clears the parent-death signal. */
	if (death_signal && (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || getppid() != parent))
		return error_set(err, ERROR_SYSTEM, "the helper's parent has exited");
	return load_filter(confinement->allowed, err);
}

static void close_all_but(const int *fds, size_t count)
{
	for (unsigned first = 0;;) {
		unsigned next = UINT_MAX;

		for (size_t i = 0; i < count; i++)
			if ((unsigned)fds[i] >= first && (unsigned)fds[i] < next)
				next = (unsigned)fds[i];
		if (next > first)
			close_range(first, next - 1, 0);
		if (next == UINT_MAX)
			return;
		first = next + 1;
	}
}

static _Noreturn void run_task(const struct confinement *confinement,
                               const struct confined_task *task, int channel, pid_t parent)
{
	struct arena arena = { 0 };
	int *kept = arena_alloc(&arena, (task->fd_count + 2) * sizeof(*kept));
	struct error err;

	kept[0] = channel;
	kept[1] = confinement->allowed & CONFINE_DIRECTORY ? confinement->directory_fd : channel;
	for (size_t i = 0; i < task->fd_count; i++)
		kept[i + 2] = task->fds[i];
	close_all_but(kept, task->fd_count + 2);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(1);
	if ((!task->prepare || task->prepare(task->context, &err) == 0) &&
	    confine_self(confinement, &err) == 0 && task->run(task->context, channel, &err) == 0)
		_exit(0);
	channel_send_error(channel, &err);
	_exit(1);
}

int confine_start(const struct confinement *confinement, const struct confined_task *task,
                  struct confined_child *out, struct error *err)
{
	const pid_t parent = getpid();
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int parent_end = ends[0], child_end = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_errno(err, "fork");
	if (pid == 0)
		run_task(confinement, task, child_end, parent);
	*out = (struct confined_child){ pid, take_fd(&parent_end) };
	return 0;
}

int confine_wait(struct confined_child *child, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };
	AUTO_CLOSE int channel = take_fd(&child->channel);
	int result = spawn_wait(child->pid, "a confined helper", err);
	struct error cause;

	child->pid = 0;
	if (result < 0 && channel_receive(channel, &message, &cause) < 0 && cause.errnum != EPIPE)
		*err = cause;
	return result;
}

void confine_kill(struct confined_child *child)
{
	struct error ignored;

	if (child->pid > 0 && kill(child->pid, SIGKILL) == 0)
		confine_wait(child, &ignored);
}

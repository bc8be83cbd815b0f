/* bind.c - the host's files that a sandbox is given. */
#include "jail/setup/bind.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

static int describe_mapping(const struct jail *jail, pid_t pid, const struct stat *source,
                            struct error *err)
{
	uint32_t host_id = jail->setup.host_id;
	char name[16];

	snprintf(name, sizeof(name), "%d", pid);
	AUTO_CLOSE int dir_fd = openat(jail->host_proc_fd, name, O_PATH | O_CLOEXEC);
	if (file_poke(dir_fd, "uid_map", err, "%u %u 1", source->st_uid, host_id) < 0 ||
	    file_poke(dir_fd, "gid_map", err, "%u %u 1", source->st_gid, host_id) < 0)
		return -1;
	int fd = openat(dir_fd, "ns/user", O_RDONLY | O_CLOEXEC);
	return fd < 0 ? error_errno(err, "open a user namespace") : fd;
}

/* A user namespace in which the owner of `source` is the program. It needs a process to be born
 * with, and a zombie will do. */
static int open_mapping(const struct jail *jail, const struct stat *source, struct error *err)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);

	if (pid == 0)
		_exit(0);
	if (pid < 0)
		return error_errno(err, "create a user namespace");
	int fd = describe_mapping(jail, pid, source, err);
	waitpid(pid, NULL, 0);
	return fd;
}

/* Root's programs run under an id that owns nothing, so its binds are shown through a mapping. */
static int lend_to_program(const struct jail *jail, const struct mount_point *bind, int tree_fd,
                           const struct stat *source, struct error *err)
{
	AUTO_CLOSE int mapping_fd = open_mapping(jail, source, err);
	struct mount_attr mapped = { .attr_set = MOUNT_ATTR_IDMAP,
		                     .userns_fd = (uint64_t)mapping_fd };

	if (mapping_fd < 0)
		return -1;
	/* The mounts below it may be of a kind that cannot be mapped; they then stay another's. */
	if (mount_setattr(tree_fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &mapped, sizeof(mapped)) ==
	            0 ||
	    mount_setattr(tree_fd, "", AT_EMPTY_PATH, &mapped, sizeof(mapped)) == 0)
		return 0;
	if (bind->read_only && (source->st_mode & S_IROTH))
		return 0;
	return error_set(
		err, ERROR_UNSUPPORTED,
		"its file system has no idmapped mounts, which root needs to lend files to a "
		"program; use a directory on ext4, xfs or btrfs, use --copy and --out, or "
		"run tuckbox as an ordinary user");
}

static int open_bind(const struct jail *jail, const struct mount_point *bind, struct error *err)
{
	AUTO_CLOSE int fd = open_tree(AT_FDCWD, bind->source,
	                              OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	/* Private, or what the host mounts there later would arrive without these flags. */
	struct mount_attr flags = { .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
		                                (bind->read_only ? MOUNT_ATTR_RDONLY : 0) |
		                                (bind->no_exec ? MOUNT_ATTR_NOEXEC : 0),
		                    .propagation = MS_PRIVATE };
	struct stat source;

	if (fd < 0 || fstat(fd, &source) < 0)
		return error_errno(err, "open");
	if (source.st_dev != bind->device || source.st_ino != bind->inode)
		return error_set(err, ERROR_BUSY, "it was replaced meanwhile; try again");
	if (mount_setattr(fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &flags, sizeof(flags)) < 0)
		return error_errno(err, "restrict");
	if (jail->setup.host_id && lend_to_program(jail, bind, fd, &source, err) < 0)
		return -1;
	return take_fd(&fd);
}

int bind_open_all(struct jail *jail, struct error *err)
{
	const struct mount_points *mounts = &jail->spec->mounts;

	/* So that no bind of a directory above the stage takes that into the sandbox. */
	if (spec_has_binds(jail->spec) && mount(NULL, ".", NULL, MS_UNBINDABLE, NULL) < 0)
		return error_errno(err, "hide the stage");
	jail->bind_fds = arena_alloc(&jail->arena, mounts->count * sizeof(int));
	for (size_t i = 0; i < mounts->count; i++) {
		jail->bind_fds[i] = -1;
		if (mounts->items[i].kind != MOUNT_BIND)
			continue;
		jail->bind_fds[i] = open_bind(jail, &mounts->items[i], err);
		if (jail->bind_fds[i] < 0)
			return error_wrap(err, "bind %s", mounts->items[i].source);
	}
	return 0;
}

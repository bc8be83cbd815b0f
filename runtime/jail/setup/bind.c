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
#include "base/userns.h"
#include "jail/setup/device_node.h"

static int write_mapping(const struct jail *jail, pid_t pid, const struct stat *source,
                         struct error *err)
{
	uint32_t host_id = jail->setup.host_id;
	const struct id_map map = { source->st_uid, host_id, source->st_gid, host_id };
	char name[32];

	snprintf(name, sizeof(name), "%d", pid);
	if (userns_write_maps(jail->host_proc_fd, name, &map, err) < 0)
		return -1;
	snprintf(name, sizeof(name), "%d/ns/user", pid);
	int fd = openat(jail->host_proc_fd, name, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? error_errno(err, "open a user namespace") : fd;
}

/* A user namespace in which the owner of `source` is the program. A namespace can be made only
 * for a process, which may exit at once. */
static int open_mapping(const struct jail *jail, const struct stat *source, struct error *err)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);

	if (pid == 0)
		_exit(0);
	if (pid < 0)
		return error_errno(err, "create a user namespace");
	int fd = write_mapping(jail, pid, source, err);
	waitpid(pid, NULL, 0);
	return fd;
}

/* Root's programs run under an id that owns nothing, so its binds are shown through a mapping. */
static int map_owner(const struct jail *jail, const struct mount_point *bind, int tree_fd,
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
	uint32_t host_id = jail->setup.host_id;
	struct stat source;

	if (fd < 0 || fstat(fd, &source) < 0)
		return error_errno(err, "open");
	if (source.st_dev != bind->device || source.st_ino != bind->inode)
		return error_set(err, ERROR_BUSY, "it was replaced meanwhile; try again");
	if (S_ISCHR(bind->mode))
		return device_node_lend(jail, bind, fd, &source, err);
	if (mount_setattr(fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &flags, sizeof(flags)) < 0)
		return error_errno(err, "restrict");
	if (host_id && (source.st_uid != host_id || source.st_gid != host_id) &&
	    map_owner(jail, bind, fd, &source, err) < 0)
		return -1;
	return take_fd(&fd);
}

int bind_mount_root(const struct jail *jail, struct error *err)
{
	const struct mount_point *root = &jail->spec->root_bind;
	AUTO_CLOSE int fd = open_bind(jail, root, err);

	if (fd < 0)
		return error_wrap(err, "bind %s", root->source);
	if (move_mount(fd, "", AT_FDCWD, "root", MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return error_errno(err, "make %s the root", root->source);
	return 0;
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
		if (!mount_has_source(&mounts->items[i]))
			continue;
		jail->bind_fds[i] = open_bind(jail, &mounts->items[i], err);
		if (jail->bind_fds[i] < 0)
			return error_wrap(err, "bind %s", mounts->items[i].source);
	}
	return 0;
}

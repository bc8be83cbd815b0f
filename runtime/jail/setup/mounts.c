/* mounts.c - what is mounted on the sandbox's root. */
#include "jail/setup/mounts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "jail/init.h"
#include "jail/setup/host_overlay.h"
#include "jail/setup/identity.h"
#include "jail/setup/proc_sizes.h"
#include "jail/setup/root.h"

static const char *const devices[] = { "null", "zero", "full", "random", "urandom", "tty" };

static const struct {
	const char *name, *target;
} device_links[] = {
	{ "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" },
	{ "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
	{ "ptmx", "pts/ptmx" },
};

static int forbid_writing(const char *path)
{
	struct mount_attr flags = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };

	return mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &flags, sizeof(flags));
}

static int bind_path(const char *source, const char *target)
{
	return mount(source, target, NULL, MS_BIND, NULL);
}

/* A user namespace can make no device, so each is the host's own node. */
static int fill_dev(struct jail *jail)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		const char *node = arena_format(&jail->arena, "root/dev/%s", devices[i]);
		if (mknod(node, S_IFREG | 0666, 0) < 0 ||
		    bind_path(node + strlen("root"), node) < 0)
			return -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(device_links); i++)
		if (symlink(device_links[i].target,
		            arena_format(&jail->arena, "root/dev/%s", device_links[i].name)) < 0)
			return -1;
	return mkdir("root/dev/shm", 0755) < 0 ? -1 : mkdir("root/dev/pts", 0755);
}

int mounts_make_dev(struct jail *jail, struct error *err)
{
	if (bind_path("generated/dev", "root/dev") < 0 || fill_dev(jail) < 0 ||
	    forbid_writing("root/dev") < 0)
		return error_errno(err, "make /dev");
	return 0;
}

int mounts_make_own(struct jail *jail, struct error *err)
{
	uint32_t id = jail->setup.host_id;
	const char *options =
		arena_format(&jail->arena, "uid=%u,gid=%u,mode=620,ptmxmode=666,max=256", id, id);

	if (mount("devpts", "root/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, options) < 0)
		return error_errno(err, "mount /dev/pts");
	jail->pts_fd = open("root/dev/pts", O_PATH | O_CLOEXEC);
	return jail->pts_fd < 0 ? error_errno(err, "open /dev/pts") : 0;
}

/* An ordinary user's program has the uid that owns its ipc namespace's sysctls, and the uid whose
 * keys the kernel lists. */
static int restrict_proc(struct jail *jail, struct error *err)
{
	if (bind_path("root/proc/sys", "root/proc/sys") < 0 ||
	    forbid_writing("root/proc/sys") < 0 ||
	    (bind_path("root/dev/null", "root/proc/keys") < 0 && errno != ENOENT))
		return error_errno(err, "restrict /proc");
	jail->proc_fd = open("root/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return jail->proc_fd < 0 ? error_errno(err, "open /proc") : 0;
}

static int cover_sizes(struct jail *jail, struct error *err)
{
	struct strings names = { 0 };

	if (proc_sizes_create(jail, &names, err) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++) {
		const char *source = arena_format(&jail->arena, "generated/%s", names.items[i]);
		const char *target = arena_format(&jail->arena, "root/proc/%s", names.items[i]);
		if (bind_path(source, target) < 0 || forbid_writing(target) < 0)
			return error_errno(err, "mount /proc/%s", names.items[i]);
	}
	return 0;
}

/* The skeleton has every target, but an earlier mount may have covered it. */
static int open_target(struct jail *jail, const char *path, mode_t type)
{
	int fd = file_open_in_root(jail->root_fd, *path ? path : "/", O_PATH, 0);
	const char *slash = strrchr(path, '/');

	if (fd >= 0 || errno != ENOENT || !slash)
		return fd;
	const char *parent = arena_copy(&jail->arena, path, (size_t)(slash - path));
	AUTO_CLOSE int dir_fd = open_target(jail, parent, S_IFDIR);
	if (dir_fd < 0)
		return -1;
	identity_create_as(jail->setup.host_id);
	int status = S_ISDIR(type) ? mkdirat(dir_fd, slash + 1, 0755)
	                           : mknodat(dir_fd, slash + 1, S_IFREG | 0644, 0);
	identity_create_as(0);
	return status < 0 ? -1 : file_open_in_root(jail->root_fd, path, O_PATH, 0);
}

/* Each kind of mount is made at `place`, a new directory on the disk, and returned detached. */
static int clone_place(const char *place, struct error *err)
{
	int fd = open_tree(AT_FDCWD, place, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	return fd < 0 ? error_errno(err, "open") : fd;
}

static int make_disk(struct jail *jail, size_t index, const char *place, struct error *err)
{
	uint32_t id = jail->setup.host_id;

	if (mkdir(place, jail->spec->mounts.items[index].mode) < 0 ||
	    (id && chown(place, id, id) < 0))
		return error_errno(err, "create");
	return clone_place(place, err);
}

static int make_bind(struct jail *jail, size_t index, const char *place, struct error *err)
{
	(void)place, (void)err;
	if (jail->spec->mounts.items[index].counts_as_disk)
		init_show_filesystem(jail, FILESYSTEM_HOST, jail->bind_fds[index]);
	return take_fd(&jail->bind_fds[index]);
}

static int make_tmpfs(struct jail *jail, size_t index, const char *place, struct error *err)
{
	const struct mount_point *point = &jail->spec->mounts.items[index];
	uint64_t most = plus(jail_limit(jail, LIMIT_MEMORY), jail_limit(jail, LIMIT_DISK));
	uint64_t bytes =
		MIN(limit_in_force(point->size_bytes) ? point->size_bytes : most, MIB(1) << 20);
	uint32_t id = jail->setup.host_id;
	const char *options = arena_format(
		&jail->arena, "uid=%u,gid=%u,mode=%o,size=%" PRIu64 ",nr_inodes=%" PRIu64, id, id,
		point->mode, bytes, bytes / 4096 + 1024);

	if (mkdir(place, 0700) < 0 ||
	    mount("tmpfs", place, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
		return error_errno(err, "create a tmpfs");
	int fd = clone_place(place, err);
	if (fd >= 0)
		init_show_filesystem(jail, FILESYSTEM_MEMORY, fd);
	return fd;
}

static int make_overlay(struct jail *jail, size_t index, const char *place, struct error *err)
{
	AUTO_CLOSE int lower_fd =
		open_target(jail, jail->spec->mounts.items[index].target, S_IFDIR);
	const char *lower = arena_format(&jail->arena, "/proc/self/fd/%d", lower_fd);

	if (lower_fd < 0)
		return error_errno(err, "open");
	if (root_overlay(jail, place, lower, place, err) < 0)
		return -1;
	return clone_place(place, err);
}

static int make_host_overlay(struct jail *jail, size_t index, const char *place, struct error *err)
{
	int fd = host_overlay_mount(jail, index, place, err) < 0 ? -1 : clone_place(place, err);

	if (fd >= 0)
		init_show_filesystem(jail, FILESYSTEM_HOST, fd);
	return fd;
}

static int (*const makers[MOUNT_KIND_COUNT])(struct jail *, size_t, const char *,
                                             struct error *) = {
	[MOUNT_DISK] = make_disk,
	[MOUNT_BIND] = make_bind,
	[MOUNT_TMPFS] = make_tmpfs,
	[MOUNT_OVERLAY] = make_overlay,
	[MOUNT_HOST_OVERLAY] = make_host_overlay,
};

static int attach(struct jail *jail, size_t index, struct error *err)
{
	const struct mount_point *point = &jail->spec->mounts.items[index];
	const char *place = arena_format(&jail->arena, "disk/%zu", index);
	struct mount_attr flags = { .attr_set = (point->read_only ? MOUNT_ATTR_RDONLY : 0) |
		                                (point->no_exec ? MOUNT_ATTR_NOEXEC : 0) };
	struct stat source, target, root;

	AUTO_CLOSE int tree_fd = makers[point->kind](jail, index, place, err);
	if (tree_fd < 0)
		return -1;
	if (fstat(tree_fd, &source) < 0 ||
	    (flags.attr_set &&
	     mount_setattr(tree_fd, "", AT_EMPTY_PATH, &flags, sizeof(flags)) < 0))
		return error_errno(err, "restrict");
	AUTO_CLOSE int target_fd = open_target(jail, point->target, source.st_mode);
	if (target_fd < 0 || fstat(target_fd, &target) < 0 || fstat(jail->root_fd, &root) < 0)
		return error_errno(err, "create the mount point");
	if (target.st_dev == root.st_dev && target.st_ino == root.st_ino)
		return error_set(err, ERROR_INVALID, "that is the root; choose a path below it");
	if (S_ISDIR(source.st_mode) != S_ISDIR(target.st_mode))
		return error_set(err, ERROR_INVALID, "a %s is there already; choose another path",
		                 S_ISDIR(target.st_mode) ? "directory" : "file");
	if (move_mount(tree_fd, "", target_fd, "",
	               MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH))
		return error_errno(err, "attach");
	return 0;
}

int mounts_make_rest(struct jail *jail, struct error *err)
{
	const struct mount_points *mounts = &jail->spec->mounts;

	if (restrict_proc(jail, err) < 0 || cover_sizes(jail, err) < 0)
		return -1;
	for (size_t i = 0; i < mounts->count; i++) {
		if (mounts->items[i].kind == MOUNT_OVERLAY && jail->spec->writable)
			continue;
		if (attach(jail, i, err) < 0)
			return error_wrap(err, "mount on %s", mounts->items[i].target);
	}
	return 0;
}

int mounts_cover(const struct jail *jail, const char *source, int target_fd, struct error *err)
{
	AUTO_CLOSE int source_fd = file_open_in_root(jail->root_fd, source, O_PATH, 0);
	AUTO_CLOSE int tree_fd =
		open_tree(source_fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree_fd < 0 || move_mount(tree_fd, "", target_fd, "",
	                              MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
		return error_errno(err, "mount %s", source);
	return take_fd(&tree_fd);
}

/* umount2 takes only a path, and every path below the root is the program's. */
int mounts_uncover(const struct jail *jail, int cover_fd, struct error *err)
{
	char path[32];

	snprintf(path, sizeof(path), "self/fd/%d", cover_fd);
	int status = fchdir(jail->host_proc_fd) < 0 ? -1 : umount2(path, MNT_DETACH);
	return fchdir(jail->root_fd) < 0 || status < 0 ? error_errno(err, "unmount") : 0;
}

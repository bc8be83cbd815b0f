/* root.c - the sandbox's disk and its root file system. */
#include "jail/setup/root.h"

#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "jail/setup/bind.h"
#include "jail/setup/upper.h"

static int mount_disk(struct jail *jail, struct error *err)
{
	uint64_t bytes = jail_limit(jail, LIMIT_DISK);
	bool bounded = bytes != LIMIT_NONE;
	const char *options = arena_format(
		&jail->arena, "mode=711,size=%" PRIu64 ",nr_inodes=%" PRIu64,
		bounded ? bytes : MIB(1) << 20, bounded ? jail_file_limit(jail) : 1 << 28);

	/* A write through a mapping moves no time but the access time, which sessions rely on. */
	if (mount("disk", "disk", "tmpfs", MS_NOSUID | MS_NODEV | MS_STRICTATIME, options) < 0)
		return error_errno(err, "mount the sandbox's disk");
	jail->disk_fd = open("disk", O_PATH | O_CLOEXEC);
	return jail->disk_fd < 0 ? error_errno(err, "open the sandbox's disk") : 0;
}

static int make_own_dir(const struct jail *jail, const char *path, struct error *err)
{
	if (mkdir(path, 0755) < 0)
		return errno == EEXIST ? 0 : error_errno(err, "create %s", path);
	if (chown(path, jail->setup.host_id, jail->setup.host_id) < 0)
		return error_errno(err, "hand over %s", path);
	return 0;
}

int root_overlay(struct jail *jail, const char *target, const char *lower, const char *upper,
                 struct error *err)
{
	struct arena *arena = &jail->arena;
	/* Only root can keep overlayfs's marks in trusted xattrs. */
	const char *options = arena_format(arena, "lowerdir=%s,index=off,xino=off,metacopy=off%s",
	                                   lower, jail->setup.host_id ? "" : ",userxattr");

	if (upper) {
		const char *files = arena_format(arena, "%s/files", upper);
		const char *work = arena_format(arena, "%s/work", upper);
		if (make_own_dir(jail, upper, err) < 0 || make_own_dir(jail, files, err) < 0 ||
		    make_own_dir(jail, work, err) < 0)
			return -1;
		bool lasts =
			jail->spec->upper_dir || spec_has_mount(jail->spec, MOUNT_HOST_OVERLAY);
		options = arena_format(arena, "%s,upperdir=%s,workdir=%s%s", options, files, work,
		                       lasts ? "" : ",volatile");
	}
	if (mount("image", target, "overlay", MS_NOSUID | MS_NODEV | (upper ? 0 : MS_RDONLY),
	          options) < 0) {
		error_errno(err, "mount an overlay");
		return error_remedy(err, "run `tuckbox doctor`");
	}
	return 0;
}

/* Before Linux 6.6 tmpfs has no user xattrs, and an overlay on it mounts but cannot remove or
 * rename directories. */
static bool disk_can_hold_root(const struct jail *jail)
{
	return !jail->spec->upper_dir &&
	       (jail->setup.host_id || getxattr("disk", "user.probe", NULL, 0) >= 0 ||
	        errno == ENODATA);
}

/* An overlay with no upper directory needs two layers. */
static int mount_skeleton(const char *skeleton, struct error *err)
{
	struct mount_attr flags = { .attr_set = MOUNT_ATTR_RDONLY };

	if (mount(skeleton, "root", NULL, MS_BIND, NULL) < 0 ||
	    mount_setattr(AT_FDCWD, "root", 0, &flags, sizeof(flags)) < 0)
		return error_errno(err, "mount the root");
	return 0;
}

int root_mount(struct jail *jail, struct error *err)
{
	const struct strings *layers = &jail->setup.layer_dirs;
	const char *lower = "generated/root", *upper = NULL;

	for (size_t i = 0; i < layers->count; i++)
		lower = arena_format(&jail->arena, "%s:%s", lower, layers->items[i]);
	if (jail->spec->writable && mount_disk(jail, err) < 0)
		return -1;
	if (jail->spec->root_bind.source)
		return bind_mount_root(jail, err);
	if (!layers->count)
		return mount_skeleton(lower, err);
	if (jail->spec->writable && disk_can_hold_root(jail)) {
		upper = "disk/root";
	} else if (jail->spec->writable) {
		upper = "upper";
		if (upper_attach(jail, err) < 0)
			return -1;
	}
	return root_overlay(jail, "root", lower, upper, err);
}

int root_open(struct jail *jail, struct error *err)
{
	if (!jail->spec->writable && mount_disk(jail, err) < 0)
		return -1;
	jail->root_fd = open("root", O_PATH | O_CLOEXEC);
	return jail->root_fd < 0 ? error_errno(err, "open the new root") : 0;
}

/* With the same path twice, the old root lands on top of the new one. */
static int pivot_here(struct error *err)
{
	if (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
	    chdir("/") == 0)
		return 0;
	error_errno(err, "change the root");
	return error_remedy(err, "tuckbox cannot run in a chroot or from an initramfs");
}

int root_shed_host(struct jail *jail, struct error *err)
{
	if (!jail->order.leave_heir || spec_has_binds(jail->spec) || jail_limits_io(jail))
		return 0;
	/* A user namespace may mount a new /proc only where it can see one already. */
	if (mount("/proc", "proc", NULL, MS_BIND | MS_REC, NULL) < 0)
		return error_errno(err, "keep /proc");
	return pivot_here(err);
}

int root_enter(struct jail *jail, struct error *err)
{
	return fchdir(jail->root_fd) < 0 ? error_errno(err, "enter the new root") : pivot_here(err);
}

/* host_overlay.c - a directory of the host under an overlay. */
#include "jail/setup/host_overlay.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "jail/setup/root.h"

/* Two overlays on one upper layer would corrupt it. */
static int lock_upper(const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? error_errno(err, "lock %s", path) : 0;
}

/* Both layers are first given plain names, since a mount option cannot hold every path. */
int host_overlay_mount(struct jail *jail, size_t index, const char *place, struct error *err)
{
	const struct mount_point *point = &jail->spec->mounts.items[index];
	const char *lower = arena_format(&jail->arena, "%s-lower", place);
	const char *upper = arena_format(&jail->arena, "%s-upper", place);
	AUTO_CLOSE int lower_fd = take_fd(&jail->bind_fds[index]);

	if (lock_upper(point->upper_dir, err) < 0)
		return -1;
	if (mkdir(place, 0700) < 0 || mkdir(lower, 0700) < 0 || mkdir(upper, 0700) < 0 ||
	    move_mount(lower_fd, "", AT_FDCWD, lower, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    mount(point->upper_dir, upper, NULL, MS_BIND, NULL) < 0)
		return error_errno(err, "attach the layers");
	if (root_overlay(jail, place, lower, upper, err) == 0)
		return 0;
	if (err->errnum != EINVAL)
		return -1;
	return error_set(
		err, ERROR_UNSUPPORTED,
		"the kernel refuses it as an overlay's lower layer; unmount whatever is "
		"mounted below it, or move it to a file system such as ext4, xfs or btrfs");
}

/* upper.c - a writable root whose files lie on a host disk. */
#include "jail/setup/upper.h"

#include <sys/file.h>
#include <sys/mount.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/overlay.h"
#include "base/tree.h"

enum { LOCK_WAIT_US = 5000000, LOCK_RETRY_US = 1000 };

/* A jail whose caller was killed may still have the same files mounted. It unmounts them before it
 * exits, and two overlays must not share them. Sets errno. */
static int lock_upper(int fd)
{
	uint64_t deadline_us = clock_now_us() + LOCK_WAIT_US;

	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_now_us() > deadline_us)
			return -1;
		usleep(LOCK_RETRY_US);
	}
	return 0;
}

int upper_attach(struct jail *jail, struct error *err)
{
	const char *path = jail->spec->upper_dir;

	if (!path) {
		path = arena_format(&jail->arena, "%s/%s", jail->setup.scratch_dir,
		                    jail->order.name);
		jail->scratch_fd = open(jail->setup.scratch_dir, O_PATH | O_CLOEXEC);
		if (jail->scratch_fd < 0)
			return error_errno(err, "open %s", jail->setup.scratch_dir);
		if (overlay_check_upper(jail->setup.scratch_dir, err) < 0)
			return error_remedy(err,
			                    "set XDG_CACHE_HOME to a directory on a local disk");
	}
	if (file_make_dirs(AT_FDCWD, path, 0700, err) < 0)
		return -1;
	jail->upper_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (jail->upper_fd < 0 || lock_upper(jail->upper_fd) < 0 ||
	    mount(path, "upper", NULL, MS_BIND, NULL) < 0)
		return error_errno(err, "open %s", path);
	return 0;
}

void upper_release(struct jail *jail)
{
	struct error ignored;

	if (jail->upper_fd < 0 && !(jail->spec && spec_has_mount(jail->spec, MOUNT_HOST_OVERLAY)))
		return;
	/* The overlay lasts while it is anyone's root or directory. Whoever waits for the jail's
	 * end of file may mount the same files at once, and exit would close descriptors first. */
	if (jail->root_fd >= 0 && fchdir(jail->generated_fd) == 0 &&
	    umount2("/", MNT_DETACH) == 0 && chroot(".") == 0)
		close_slot(&jail->root_fd);
	if (jail->scratch_fd >= 0)
		tree_remove(jail->scratch_fd, jail->order.name, &ignored);
}

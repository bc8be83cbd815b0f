/* overlay.c - whether a file system can hold the upper directory of an overlay. */
#include "base/overlay.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/arena.h"

static bool lacks_whiteouts(const char *dir)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *path = arena_format(&arena, "%s/probe.XXXXXX", dir);
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	const char *moved = arena_format(&arena, "%s.moved", path);

	if (fd < 0)
		return false;

	bool lacks = renameat2(AT_FDCWD, path, AT_FDCWD, moved, RENAME_WHITEOUT) < 0 &&
	             (errno == EINVAL || errno == EOPNOTSUPP);
	unlink(path);
	unlink(moved);
	return lacks;
}

int overlay_check_upper(const char *dir, struct error *err)
{
	const char *xattr = geteuid() == 0 ? "trusted.overlay.opaque" : "user.overlay.opaque";

	if (getxattr(dir, xattr, NULL, 0) < 0 && errno == EOPNOTSUPP)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%s is on a file system without xattrs, such as NFS, which cannot "
		                 "hold a writable root",
		                 dir);
	if (lacks_whiteouts(dir))
		return error_set(
			err, ERROR_UNSUPPORTED,
			"%s is on a file system without whiteouts, such as an overlay or NFS, "
			"which cannot hold a writable root",
			dir);
	return 0;
}

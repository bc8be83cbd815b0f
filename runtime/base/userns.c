/* userns.c - user namespaces that have one uid and one gid. */
#include "base/userns.h"

#include <sched.h>

#include "base/file.h"

int userns_write_maps(int proc_fd, const char *process, const struct id_map *map, struct error *err)
{
	AUTO_CLOSE int dir_fd = openat(proc_fd, process, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd < 0)
		return error_errno(err, "open %s in /proc", process);
	/* Without privilege, gid_map can be written only once setgroups is denied. */
	if (file_poke(dir_fd, "setgroups", err, "deny") < 0 ||
	    file_poke(dir_fd, "uid_map", err, "%u %u 1", map->uid, map->outer_uid) < 0)
		return -1;
	return file_poke(dir_fd, "gid_map", err, "%u %u 1", map->gid, map->outer_gid);
}

int userns_enter(int proc_fd, uid_t uid, gid_t gid, struct error *err)
{
	const struct id_map map = { uid, geteuid(), gid, getegid() };

	if (unshare(CLONE_NEWUSER) < 0)
		return error_errno(err, "create a user namespace");
	return userns_write_maps(proc_fd, proc_fd == AT_FDCWD ? "/proc/self" : "self", &map, err);
}

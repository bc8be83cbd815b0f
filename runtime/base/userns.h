/* userns.h - user namespaces that have one uid and one gid. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct id_map {
	uid_t uid, outer_uid;
	gid_t gid, outer_gid;
};

/* Writes the maps of a process's new namespace, and denies setgroups in it. `proc_fd` is /proc, and
 * `process` is a pid or "self". */
int userns_write_maps(int proc_fd, const char *process, const struct id_map *map,
                      struct error *err);

/* Enters a new namespace, in which this process's ids are `uid` and `gid`. `proc_fd` is /proc, or
 * AT_FDCWD where that is mounted. */
int userns_enter(int proc_fd, uid_t uid, gid_t gid, struct error *err);

/* identity.h - from the keeper's privileges to a program's ids and capabilities.
 *
 * The process is never dumpable on the way. Its files in /proc then belong to the keeper's uid 0,
 * so it keeps that as its file system uid until it has written its id maps. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Files that the jail creates from now on belong to `id`. */
void identity_create_as(uint32_t id);

/* Takes the host id of the program, keeping the capabilities. */
int identity_leave_root(uint32_t host_id, struct error *err);

/* Enters a new user namespace whose only ids, `uid` and `gid`, are this process's. */
int identity_unshare(int proc_fd, uint32_t uid, uint32_t gid, struct error *err);

/* Narrows the bounding set, which is what uid 0 has after an exec. The inheritable and ambient sets
 * are empty in a user namespace that was just entered. */
int identity_bound(uint64_t kept, struct error *err);

/* Keeps those ids alone, and of the capabilities only those whose bits are set in `kept`. Sets
 * no_new_privs. */
int identity_drop(uint32_t uid, uint32_t gid, uint64_t kept, struct error *err);

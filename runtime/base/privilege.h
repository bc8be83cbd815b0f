/* privilege.h - giving up root and capabilities, for helpers that read untrusted bytes.
 *
 * Its callers link libcap. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Root becomes `uid` and `gid`, unless its user namespace has no such ids. Only the capabilities
 * whose bits are set in `kept` remain, and no exec gains any. Call it before starting a thread. */
int privilege_drop(uid_t uid, gid_t gid, uint64_t kept, struct error *err);

/* The second half alone: the ids stay as they are. */
int privilege_keep(uint64_t kept, struct error *err);

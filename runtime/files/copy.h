/* copy.h - copying a tree between the host and a sandbox, when either side may hold traps.
 *
 * Links are copied as links, and on neither side followed. Whatever stands in the way is replaced,
 * never written through. Holes, FIFOs and times of change are kept; sockets, devices and the
 * setuid, setgid and sticky bits are not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct copy_rules {
	uid_t owner; /* of what is made; -1 leaves it the caller's */
	gid_t group;
	uint64_t most_bytes;
	/* An untrusted program made the source, which is stopped. What it made unreadable is copied
	 * all the same, hard links stay links, mounts are left out, and only the owner may write to
	 * the copy. */
	bool untrusted;
};

/* Copies `from` in from_fd to `to` in to_fd; each is a single name. A directory that exists is
 * added to, and `to` may be "." for that. It goes on past an entry that cannot be copied, and then
 * fails with the first such error. */
int copy_tree(int from_fd, const char *from, int to_fd, const char *to,
              const struct copy_rules *rules, struct error *err);

/* copy.h - copying a tree between the host and a sandbox, when either side may hold traps.
 *
 * Symbolic links are copied as links, and followed on neither side. Holes, FIFOs and modification
 * times are kept; sockets, devices and the setuid, setgid and sticky bits are not. */
#pragma once

#include "base/tree.h"
#include "files/merge.h"

/* A directory whose content has been copied. */
struct copied_directory {
	const struct tree_entry *source;
	const char *path; /* below the top, which is "" */
	int copy_fd;      /* it can still be written to */
};

struct copy_rules {
	const struct stat *owner; /* of what is created; NULL for the caller */
	uint64_t max_bytes;
	/* An untrusted program made the source, and is stopped. What it made unreadable is copied
	 * all the same, hard links stay links, mounts are left out, only the owner may write to the
	 * copy, and each file is replaced atomically. */
	bool untrusted;
	bool keep_modes; /* the sticky bit too, and whatever the umask; the owner can always read */

	/* Optional. An error ends the copy. */
	int (*after_directory)(void *context, const struct copied_directory *dir,
	                       struct error *err);
	void *context;

	/* Optional. An untrusted source is written through it, and any other is recorded in it as
	 * the originals below `merge_path`, which is "" for the top. */
	struct merge *merge;
	const char *merge_path;
};

/* Copies `from` in from_fd to `to` in to_fd; each is a single name. A directory that exists is
 * added to, and `to` may be "." for that. It goes on past an entry that cannot be copied, and then
 * fails with the first such error. */
int copy_tree(int from_fd, const char *from, int to_fd, const char *to,
              const struct copy_rules *rules, struct error *err);

#define AUTO_COPY_SOURCE __attribute__((cleanup(copy_source_close)))

/* An entry of a walk, as a node for the tree writer. Start from { .fd = -1 }. */
struct copy_source {
	struct tree_node node;
	int fd;               /* of a regular file */
	uint64_t *bytes_left; /* optional: writing more than this fails with EDQUOT */
	char target[4096];
};

/* The node refers to `entry`. Sets errno. */
int copy_source_open(const struct tree_entry *entry, struct copy_source *out);
void copy_source_close(struct copy_source *source);

/* tree.h - walking and removing directory trees that someone untrusted made.
 *
 * No link is followed, no path is built, and any depth takes the same few descriptors. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct tree_entry {
	int dir_fd; /* of the directory that holds it */
	const char *name;
	struct stat stat;
	size_t depth; /* 0 for the entry that the walk began with */
};

struct tree_visitor {
	/* Called for every entry; for a directory, before its content. Return TREE_SKIP to stay
	 * out of a directory and -1 to end the walk. */
	int (*enter)(void *context, const struct tree_entry *entry, struct error *err);
	/* Called after the content of a directory. May be NULL. */
	int (*leave)(void *context, const struct tree_entry *entry, struct error *err);
	void *context;
};

enum { TREE_SKIP = 1 };

/* Visits `name` and all below it, each directory's entries in byte order. Entries that vanish
 * meanwhile are passed over; a directory that is moved while the walk is in it is an error. */
int tree_walk(int dir_fd, const char *name, const struct tree_visitor *visitor, struct error *err);

/* rm -rf, unreadable directories included. A missing tree is no error. */
int tree_remove(int dir_fd, const char *name, struct error *err);

/* The same, but another file system that is mounted in the tree is spared, and makes it fail. */
int tree_remove_sparing_mounts(int dir_fd, const char *name, struct error *err);

/* walk.h - going through the tree of a volume. A damaged tree, such as one with a loop, is refused.
 */
#pragma once

#include "squash/listing.h"

enum { WALK_MAX_DEPTH = 256 };

struct visited_entry {
	struct entry entry;
	struct node node;
	bool again; /* it is a further name of a file that was visited */
};

struct volume_walk {
	struct volume *volume;
	/* To go into a directory, this calls walk_directory. */
	int (*visit)(struct volume_walk *walk, const struct visited_entry *found,
	             struct error *err);
	void *context;
	bool shows_fifos;

	unsigned char *seen; /* a bit for each inode number */
	uint64_t entries;
	unsigned depth;
};

/* Visits the entries of the root directory, which is left in `root`. */
int walk_volume(struct volume_walk *walk, struct node *root, struct error *err);
int walk_directory(struct volume_walk *walk, const struct node *directory, struct error *err);

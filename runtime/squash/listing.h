/* listing.h - the entries of a directory in a volume, which are stored in byte order. */
#pragma once

#include "squash/node.h"

struct entry {
	char name[SQUASHFS_NAME_LEN + 1]; /* one component: never empty, "." or ".." */
	mode_t type;
	uint32_t number;
	uint64_t reference;
};

/* Entries come in groups, each with a header that says where their inodes are. */
struct listing {
	struct volume *volume;
	struct cursor at;
	uint64_t offset, size;
	uint32_t left_in_group, group_block, group_number;
	bool shows_fifos; /* set it after opening; a sandbox must see none */
};

/* `offset` is 0, or what listing.offset was after an entry. */
int listing_open(struct volume *volume, const struct node *directory, uint64_t offset,
                 struct listing *out, struct error *err);

/* These two return 1 with an entry and 0 without. */
int listing_next(struct listing *listing, struct entry *out, struct error *err);
int listing_find(struct volume *volume, const struct node *directory, const char *name,
                 struct entry *out, struct error *err);

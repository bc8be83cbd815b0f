/* layer_extract.h - putting the entries of one untrusted layer into a tree that may hold earlier
 * ones.
 *
 * Paths resolve as they will in the sandbox, with the tree as the root, and the last name of a path
 * is never followed. So nothing can be written, linked or removed outside. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "image/budget.h"

#define AUTO_GRAFT __attribute__((cleanup(layer_extract_free)))

struct layer_extract {
	int root_fd;
	struct budget *budget;
	void *own;       /* for tsearch: the entries that this layer made or went through */
	char *open_path; /* the last entry's directory, as the next is likely to be there too */
	int open_fd;
};

/* Where an entry goes. The descriptor is the graft's, and lasts until the next call. */
struct place {
	int dir_fd;
	const char *name; /* "" for the root itself */
};

struct layer_extract layer_extract_start(int root_fd, struct budget *budget);
void layer_extract_free(struct layer_extract *graft);

/* Makes the directories on the way. An absolute path, or one with "..", is refused. */
int layer_extract_locate(struct layer_extract *graft, struct arena *arena, const char *path,
                         struct place *out, struct error *err);

/* If the place's name is a whiteout, removes what it hides of earlier layers and returns 1. */
int layer_extract_whiteout(struct layer_extract *graft, const struct place *place,
                           struct error *err);

/* Each of these replaces what is there, except that directories merge. */
int layer_extract_directory(struct layer_extract *graft, const struct place *place, mode_t mode,
                            struct error *err);
int layer_extract_symlink(struct layer_extract *graft, const struct place *place,
                          const char *target, struct error *err);
int layer_extract_hard_link(struct layer_extract *graft, const struct place *place,
                            const char *target, struct error *err);
int layer_extract_fifo(struct layer_extract *graft, const struct place *place, struct error *err);

/* Returns the new file, open for writing. */
int layer_extract_file(struct layer_extract *graft, const struct place *place, mode_t mode,
                       struct error *err);

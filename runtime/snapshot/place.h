/* place.h - positions in a tree of any depth, and a descriptor that moves between them. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define AUTO_DIR_CURSOR __attribute__((cleanup(dir_cursor_close)))

/* The top has depth 0, no parent and an empty name. Directories are told apart by address. */
struct place {
	const struct place *parent;
	uint32_t depth;
	const char *name;
};

/* A copy, with its name, that lasts as long as the arena. */
const struct place *place_keep(struct arena *arena, const struct place *place);

/* Replaces the content of `out` with the path from the top, and returns it. The top is ".". */
const char *place_path(const struct place *place, struct buffer *out);

/* Prepends the path, or the end of a long one, to the error. */
int place_blame(const struct place *place, struct error *err);

/* Start from { .top_fd = FD, .fd = -1 }. Nobody else may move directories meanwhile. */
struct dir_cursor {
	int top_fd, fd;
	const struct place *at; /* NULL: the top */
};

/* Returns a descriptor for the directory at `place`, good until the next move. It follows no link,
 * and takes as many steps as lie between the two places. */
int dir_cursor_move(struct dir_cursor *cursor, const struct place *place, struct error *err);
void dir_cursor_close(struct dir_cursor *cursor);

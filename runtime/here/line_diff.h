/* line_diff.h - which lines two texts do not have in common. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

struct line {
	const char *text;
	uint32_t size; /* with its newline, if it has one */
	bool changed;
};

struct lines {
	struct line *items;
	size_t count;
};

/* The lines point into `text`. */
struct lines lines_split(struct arena *arena, const char *text, size_t size);

/* Marks lines of each, so that the rest of the two are equal. As few as can be are marked, unless
 * that would take long. */
void lines_compare(struct lines *old, struct lines *new);

/* line_diff.c - the greedy algorithm of Myers (1986), in rounds of bounded cost. */
#include "here/line_diff.h"

#include <string.h>

/* A round that has not reached the end by so many edits keeps the path that got furthest. */
enum { MAX_EDITS = 1024 };

/* How many old lines the best path with `edits` edits has passed on a diagonal, or -1. The
 * diagonal is the count of old lines less that of new ones. */
#define REACH(table, edits, diagonal)                                                              \
	(table)[(edits) * ((edits) + 1) / 2 + ((diagonal) + (edits)) / 2]

struct lines lines_split(struct arena *arena, const char *text, size_t size)
{
	struct lines lines = { 0 };

	for (size_t at = 0, length; at < size; at += length) {
		const char *newline = memchr(text + at, '\n', size - at);
		length = newline ? (size_t)(newline + 1 - text) - at : size - at;
		*LIST_ADD(arena, &lines) = (struct line){ text + at, (uint32_t)length, false };
	}
	return lines;
}

static bool are_equal(const struct line *a, const struct line *b)
{
	return a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
}

/* Whether the best way onto the diagonal ends by adding a new line, not by dropping an old one. */
static bool adds_line(const long *table, long edits, long diagonal)
{
	return diagonal == -edits ||
	       (diagonal != edits &&
	        REACH(table, edits - 1, diagonal - 1) < REACH(table, edits - 1, diagonal + 1));
}

static long extend(const long *table, long edits, long diagonal, const struct lines *old,
                   const struct lines *new)
{
	long x = 0;

	if (edits) {
		bool adds = adds_line(table, edits, diagonal);
		x = REACH(table, edits - 1, diagonal + (adds ? 1 : -1));
		x += x >= 0 && !adds;
	}
	if (x < 0 || x > (long)old->count || x - diagonal > (long)new->count)
		return -1;
	while (x < (long)old->count &&
	       x - diagonal <
	               (long)new->count &&are_equal(&old->items[x], &new->items[x - diagonal]))
		x++;
	return x;
}

/* Marks the start of both lists, and takes it off them. */
static void compare_round(long *table, struct lines *old, struct lines *new)
{
	long passed = -1, last_edits = 0, last_diagonal = 0, all = (long)(old->count + new->count);

	for (long edits = 0; edits <= MAX_EDITS && passed < all; edits++)
		for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
			long x = REACH(table, edits, diagonal) =
				extend(table, edits, diagonal, old, new);
			if (x >= 0 && 2 * x - diagonal > passed) {
				passed = 2 * x - diagonal;
				last_edits = edits;
				last_diagonal = diagonal;
			}
		}
	for (long edits = last_edits, diagonal = last_diagonal; edits > 0; edits--) {
		bool adds = adds_line(table, edits, diagonal);
		diagonal += adds ? 1 : -1;
		long x = REACH(table, edits - 1, diagonal);
		(adds ? &new->items[x - diagonal] : &old->items[x])->changed = true;
	}
	size_t old_count = (size_t)REACH(table, last_edits, last_diagonal);
	size_t new_count = (size_t)passed - old_count;
	*old = (struct lines){ old->items + old_count, old->count - old_count };
	*new = (struct lines){ new->items + new_count, new->count - new_count };
}

void lines_compare(struct lines *old, struct lines *new)
{
	static long table[(MAX_EDITS + 1) * (MAX_EDITS + 2) / 2];
	struct lines old_rest = *old, new_rest = *new;

	while (old_rest.count && new_rest.count)
		compare_round(table, &old_rest, &new_rest);
	for (size_t i = 0; i < old_rest.count; i++)
		old_rest.items[i].changed = true;
	for (size_t i = 0; i < new_rest.count; i++)
		new_rest.items[i].changed = true;
}

/* arena.h - memory that is freed all at once, and lists that grow in it.
 *
 * A request, its settings and its plan point into one arena and need no destructors.
 * Sizes from outside are bounded where they arrive, so a failed allocation aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/scope.h"

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

struct arena {
	struct arena_block *newest;
};

/* Zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy with a NUL after it. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_format(struct arena *arena, const char *fmt, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);

/* Returns `items` with room for one more and a zeroed one after that. Only arrays that were
 * built by this function alone may be passed back to it. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);

/* Appends a zeroed item to any struct { T *items; size_t count; } and yields its address. */
#define LIST_ADD(arena, list)                                                                      \
	((list)->items = arena_grow(arena, (list)->items, (list)->count, sizeof(*(list)->items)),  \
	 &(list)->items[(list)->count++])

/* Ends in NULL, as argv does, unless it is empty: then items is NULL. */
struct strings {
	const char **items;
	size_t count;
};

/* Keeps the pointer; the text is not copied. */
void strings_add(struct arena *arena, struct strings *list, const char *text);
void strings_extend(struct arena *arena, struct strings *list, const struct strings *more);
bool strings_has(const struct strings *list, const char *text);

/* Adds a copy of each run of characters between any of `separators`. */
void strings_split(struct arena *arena, struct strings *list, const char *text,
                   const char *separators);

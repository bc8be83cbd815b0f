/* arena.c - memory that is freed all at once. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* One allocation each, so that the sanitizers see every overrun. */
struct arena_block {
	struct arena_block *older;
	max_align_t data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		abort();
	block->older = arena->newest;
	arena->newest = block;
	return block->data;
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *fmt, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, fmt);
	int size = vasprintf(&text, fmt, args);
	va_end(args);
	if (size < 0)
		abort();
	return arena_copy(arena, text, (size_t)size);
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		free(block);
	}
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
	/* The capacity is implied: it doubles whenever the count reaches a power of two. */
	if (count & (count - 1)) {
		memset((char *)items + count * item_size, 0, 2 * item_size);
		return items;
	}
	void *grown = arena_alloc(arena, (2 * count + 2) * item_size);
	return count ? memcpy(grown, items, count * item_size) : grown;
}

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
	*LIST_ADD(arena, list) = text;
}

void strings_extend(struct arena *arena, struct strings *list, const struct strings *more)
{
	for (size_t i = 0; i < more->count; i++)
		strings_add(arena, list, more->items[i]);
}

bool strings_has(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

void strings_split(struct arena *arena, struct strings *list, const char *text,
                   const char *separators)
{
	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		size_t size = strcspn(text, separators);
		strings_add(arena, list, arena_copy(arena, text, size));
		text += size;
	}
}

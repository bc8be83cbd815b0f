/* arena.c - memory that is freed all at once. */
#include "base/arena.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"

/* Small allocations share a block, which touches fewer pages than a malloc for each. That counts
 * most after a fork, where each page that is touched is copied. The sanitizers must see every
 * overrun, so with them nothing is shared. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
enum { MAX_SHARED_BYTES = 0 };
#else
enum { MAX_SHARED_BYTES = 1024 };
#endif
enum { FIRST_BLOCK_BYTES = 512, MAX_BLOCK_BYTES = 8192 };

struct arena_block {
	struct arena_block *older;
	max_align_t data[];
};

static char *add_block(struct arena *arena, struct arena_block *block)
{
	if (!block)
		abort();
	block->older = arena->newest;
	arena->newest = block;
	return (char *)block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size >= MAX_SHARED_BYTES)
		return add_block(arena, calloc(1, sizeof(struct arena_block) + size));

	size = roundup(MAX(size, 1), _Alignof(max_align_t));
	if (size > arena->shared_size - arena->shared_used) {
		arena->shared_size = MIN(2 * MAX(arena->shared_size, size) + FIRST_BLOCK_BYTES,
		                         MAX_BLOCK_BYTES);
		arena->shared =
			add_block(arena, malloc(sizeof(struct arena_block) + arena->shared_size));
		arena->shared_used = 0;
	}
	arena->shared_used += size;
	return memset(arena->shared + arena->shared_used - size, 0, size);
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
	AUTO_BUFFER struct buffer text = { 0 };
	va_list args;

	va_start(args, fmt);
	buffer_vformat(&text, fmt, args);
	va_end(args);
	return arena_copy(arena, text.data, text.size);
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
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

/* buffer.h - bytes that grow at the end.
 *
 * Once anything was added, a NUL follows the data. A failed allocation aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/scope.h"

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

struct buffer {
	char *data;
	size_t size, capacity;
};

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *fmt, ...) PRINTF_LIKE(2);

/* Room for `size` more bytes and a NUL. Write into it, then call buffer_commit. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);
bool buffer_equals(const struct buffer *a, const struct buffer *b);
void buffer_free(struct buffer *buffer);

/* Walks a buffer that holds whole items of `type`, and that does not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name can have none */
#define BUFFER_FOR_EACH(type, item, buffer)                                                        \
	for (type *item = (type *)(buffer)->data;                                                  \
	     item && (char *)item < (buffer)->data + (buffer)->size; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

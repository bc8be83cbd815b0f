/* pid_table.c - a buffer of structs that each start with a pid_t, sorted by it. */
#include "jail/watchdog/pid_table.h"

#include <string.h>

static pid_t *item_at(const struct buffer *table, size_t offset)
{
	return (pid_t *)(table->data + offset);
}

/* The offset of the first item whose pid is not lower. */
static size_t search(const struct buffer *table, size_t item_size, pid_t pid)
{
	size_t low = 0, high = table->size / item_size;

	while (low < high) {
		size_t middle = (low + high) / 2;
		if (*item_at(table, middle * item_size) < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low * item_size;
}

void *pid_table_find(const struct buffer *table, size_t item_size, pid_t pid)
{
	size_t at = search(table, item_size, pid);

	return at < table->size && *item_at(table, at) == pid ? item_at(table, at) : NULL;
}

void *pid_table_add(struct buffer *table, size_t item_size, pid_t pid)
{
	size_t at = search(table, item_size, pid);

	if (at < table->size && *item_at(table, at) == pid)
		return item_at(table, at);
	buffer_reserve(table, item_size);
	memmove(table->data + at + item_size, table->data + at, table->size - at);
	buffer_commit(table, item_size);
	memset(item_at(table, at), 0, item_size);
	*item_at(table, at) = pid;
	return item_at(table, at);
}

void pid_table_remove(struct buffer *table, size_t item_size, void *item)
{
	table->size -= item_size;
	memmove(item, (char *)item + item_size, table->size - (size_t)((char *)item - table->data));
}

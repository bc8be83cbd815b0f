/* pid_table.h - a buffer of structs that each start with a pid_t, sorted by it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

void *pid_table_find(const struct buffer *table, size_t item_size, pid_t pid);

/* Returns the item, which is zero but for its pid if it is new. Other items may move. */
void *pid_table_add(struct buffer *table, size_t item_size, pid_t pid);
void pid_table_remove(struct buffer *table, size_t item_size, void *item);

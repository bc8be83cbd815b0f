/* tree_builder.h - a tree that is put together in any order, and then written as a snapshot.
 *
 * It lives in memory, and its files' data in one nameless file. No name from outside ever reaches
 * the file system. */
#pragma once

#include <stdio.h>

#include "snapshot/entry.h"
#include "snapshot/head.h"
#include "snapshot/object_store.h"

#define AUTO_TREE_BUILDER __attribute__((cleanup(tree_builder_close)))

/* Starts zeroed. */
struct tree_builder {
	struct arena arena;
	struct digest_map nodes;
	struct tree_builder_node *top;
	struct tree_builder_file *last; /* the one that tree_builder_add_data adds to */
	FILE *spool;
	uint64_t spool_size, node_count, bytes, max_bytes;
};

/* The data waits in `spool_dir`. The tree may take `max_bytes` of a sandbox's disk. */
int tree_builder_open(const char *spool_dir, uint64_t max_bytes, struct tree_builder *out,
                      struct error *err);
void tree_builder_close(struct tree_builder *builder);

/* Puts an entry at a relative path, in place of any earlier one, and makes missing directories.
 * Its place is ignored, and a symbolic link's data is copied. */
int tree_builder_add(struct tree_builder *builder, const char *path, const struct entry *entry,
                     struct error *err);
int tree_builder_add_hard_link(struct tree_builder *builder, const char *path, const char *target,
                               struct error *err);

/* Data of the file that was added last, at rising offsets. */
int tree_builder_add_data(struct tree_builder *builder, uint64_t offset, const void *data,
                          size_t size, struct error *err);

/* Sets the revision's snapshot and sizes. */
int tree_builder_write(struct tree_builder *builder, struct object_store *objects,
                       struct revision *out, struct error *err);

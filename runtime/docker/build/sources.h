/* sources.h - the files that COPY and ADD may read: those of the context, or of another stage.
 *
 * Links and ".." resolve as if the top were the root directory, so nothing outside it is reached.
 * What is ignored does not exist, by whichever link it is named. */
#pragma once

#include "base/tree.h"
#include "docker/build/ignore.h"

struct source_tree {
	int top_fd;
	struct ignore_rules ignored;
};

struct source {
	const char *name; /* the last name of the path as it was written or matched */
	const char *path; /* from the top, with no link in it; "" for the top */
};

struct sources {
	struct source *items;
	size_t count;
};

/* Adds what `pattern` matches, in byte order. Without wildcards, a miss is an error. */
int sources_find(struct arena *arena, const struct source_tree *tree, const char *pattern,
                 struct sources *out, struct error *err);

/* Where `path` leads below top_fd, whether or not anything is there: a path with no link in it.
 * NULL if its links form a loop, or a file stands where a directory must. */
const char *sources_follow(struct arena *arena, int top_fd, const char *path);

/* `below` is the entry's path under the source: "" or a slash and names. */
typedef int source_visitor(void *context, const struct tree_entry *entry, const char *below,
                           struct error *err);

/* Visits the files, directories, links and FIFOs that are not ignored. */
int source_walk(const struct source_tree *tree, const struct source *source, source_visitor *visit,
                void *context, struct error *err);

/* glob.h - patterns as .gitignore has them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct glob {
	const char *text;
	size_t base_size; /* of the start of a path that it passes over */
	bool anchored, negated, only_directories;
};

struct globs {
	struct glob *items;
	size_t count;
};

/* Adds one line, which speaks of the paths below a directory. `base_size` is the length of that
 * directory's path with its slash, and 0 for the top. */
void globs_add(struct arena *arena, struct globs *globs, const char *line, size_t base_size);

/* Whether the last pattern that matches `path` itself is not negated. `flags` are fnmatch(3)'s. */
bool globs_match(const struct globs *globs, const char *path, bool is_directory, int flags);

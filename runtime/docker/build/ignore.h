/* ignore.h - the patterns of a .dockerignore. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct ignore_rules {
	struct ignore_rule {
		struct strings parts; /* a pattern for each name of a path, or ** for any number */
		bool is_exception;
	} * items;
	size_t count;
};

enum ignore_verdict {
	IGNORE_NOTHING,
	IGNORE_ITSELF, /* an exception may bring back something below it */
	IGNORE_TREE,
};

int ignore_parse(struct arena *arena, const char *data, size_t size, struct ignore_rules *out,
                 struct error *err);

/* `path` starts from the top of the context, and has no "." or "..". */
enum ignore_verdict ignore_check(const struct ignore_rules *rules, const char *path);

/* A pattern of Docker's as fnmatch takes it. In Docker's, only ^ negates a set. */
const char *ignore_to_fnmatch(struct arena *arena, const char *pattern);

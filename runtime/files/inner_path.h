/* inner_path.h - paths inside a sandbox, as its user writes them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Absolute, with no empty, "." or ".." component. A relative path starts from /workspace. */
const char *inner_path_resolve(struct arena *arena, const char *path);

/* Whether `path` is `dir` or lies below it. Both are resolved, and `dir` is not the root. */
bool inner_path_within(const char *path, const char *dir);

/* `path` below the resolved `dir`, resolved likewise. */
const char *inner_path_join(struct arena *arena, const char *dir, const char *path);

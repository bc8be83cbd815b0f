/* git_files.h - reading git's own small files. git itself is never run outside the sandbox, since a
 * repository's configuration can make it run anything. */
#pragma once

#include "base/arena.h"

/* The text of a regular file of at most 1 MiB, or "". */
const char *git_read_file(struct arena *arena, int dir_fd, const char *path);

/* Adds each value of `key` in the sections named `section`, whatever their subsection. */
void git_config_values(struct arena *arena, const char *config, const char *section,
                       const char *key, struct strings *out);

/* The git directory that the file ROOT/.git leads to, if that directory names `root` as its work
 * tree; else NULL. For a linked worktree this is the directory that all worktrees share. */
const char *git_find_outer_dir(struct arena *arena, const char *root);

/* `path`, taken from `base` unless it is absolute, with every link resolved; or NULL. */
const char *git_resolve(struct arena *arena, const char *base, const char *path);

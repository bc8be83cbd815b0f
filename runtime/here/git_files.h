/* git_files.h - reading git's own small files. git itself is never run outside the sandbox, since a
 * repository's configuration can make it run anything. */
#pragma once

#include "base/arena.h"

/* The text of a regular file of at most 1 MiB, or "". */
const char *git_read_file(struct arena *arena, int dir_fd, const char *path);

struct git_setting {
	const char *name; /* SECTION.KEY, with no subsection */
	const char *value;
	const char *subsection; /* with its escapes, or "" */
};

struct git_config {
	struct git_setting *items;
	size_t count;
};

/* Adds each setting that has a value. */
void git_config_parse(struct arena *arena, const char *text, struct git_config *out);

/* The last value of the setting `name`, outside any subsection; or NULL. */
const char *git_config_get(const struct git_config *config, const char *name);

/* Adds each value of the setting `name`, which may be in any letter case. */
void git_config_values(struct arena *arena, const char *text, const char *name,
                       struct strings *out);

/* TOP/.git, or where that file leads. */
const char *git_find_dir(struct arena *arena, const char *top);

/* The directory that the git directory `dir` shares with other work trees, or else `dir`. */
const char *git_find_common_dir(struct arena *arena, const char *dir);

/* The git directory that the file ROOT/.git leads to, if that directory names `root` as its work
 * tree; else NULL. For a linked worktree this is the directory that all worktrees share. */
const char *git_find_outer_dir(struct arena *arena, const char *root);

/* `path`, taken from `base` unless it is absolute. */
const char *git_join(struct arena *arena, const char *base, const char *path);

/* The same, with every link resolved; or NULL. */
const char *git_resolve(struct arena *arena, const char *base, const char *path);

/* hold.h - the rules for what would run by itself later. Each returns the reason, or NULL. */
#pragma once

#include "files/string_map.h"
#include "here/changes.h"
#include "here/git_settings.h"
#include "here/glob.h"

enum { HOLD_KIND_COUNT = 5 };

struct hold_rules {
	struct arena *arena;
	const struct project *project;
	struct globs globs[HOLD_KIND_COUNT];
	/* From a path, in lower case, to the reason. Only `paths` holds directories. */
	struct string_map paths, scripts, on_the_way;
	struct git_named_files shared;
	struct string_map work_trees; /* those that were added */
};

/* The built-in names, the owner's patterns, and what a link with a held name leads to. Adds the
 * project as a work tree, and the work trees that it lies in. */
void hold_rules_load(struct arena *arena, const struct project *project, struct hold_rules *out);
void hold_rules_free(struct hold_rules *rules);

/* Holds the files that git would run in the directory `top` and in its submodules. */
void hold_add_work_tree(struct hold_rules *rules, const char *top);

/* For a repository that is made in `top`, whose files on the host may be of an earlier run. */
const char *hold_new_repository(const struct hold_rules *rules, const char *top);

/* For the path itself, whatever holds its parents. */
const char *hold_by_name(const struct hold_rules *rules, const char *path, bool is_directory);

/* `path` starts from a git directory. `new_mode` is 0 for a deletion. */
const char *hold_in_git(const char *path, mode_t new_mode);

const char *hold_link(const struct change *link, int host_fd, int upper_fd);

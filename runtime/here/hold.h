/* hold.h - the rules for what would run by itself later. Each returns the reason, or NULL. */
#pragma once

#include "here/changes.h"
#include "here/glob.h"

enum { HOLD_KIND_COUNT = 5 };

struct hold_rules {
	struct globs globs[HOLD_KIND_COUNT];
	struct globs on_the_way; /* to a held file; these are held unless they are directories */
};

/* The built-in names, the owner's patterns, and the project's files that its git configuration,
 * its hooks or a link with a held name lead to. */
void hold_rules_load(struct arena *arena, const struct project *project, struct hold_rules *out);

/* For the path itself, whatever holds its parents. */
const char *hold_by_name(const struct hold_rules *rules, const char *path, bool is_directory);

/* `path` starts from a git directory. */
const char *hold_in_git(const char *path, bool is_directory);

const char *hold_link(const struct change *link, int host_fd, int upper_fd);

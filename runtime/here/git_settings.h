/* git_settings.h - the files that git would run, or take settings from, in a work tree.
 *
 * Every value counts, also one that a later file overrides or that a condition leaves out. */
#pragma once

#include "base/arena.h"

/* The paths are as git would open them: links and ".." are not resolved, and they need not exist.
 * Those that are relative start from the top of the work tree. */
struct git_named_files {
	struct strings settings;  /* configuration files */
	struct strings hook_dirs; /* and templates, which hold hooks for new repositories */
	struct strings words;     /* of commands, any of which may be a script */
};

/* From the system's and the user's configuration, and the environment. */
void git_settings_shared(struct arena *arena, const char *home, struct git_named_files *out);

/* From the repository of the work tree `top`. */
void git_settings_own(struct arena *arena, const char *home, const char *top,
                      struct git_named_files *out);

/* The submodules' directories, from `top`. */
void git_settings_submodules(struct arena *arena, const char *top, struct strings *out);

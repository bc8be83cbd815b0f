/* git_settings.h - git's settings for a work tree, and the files that they name. */
#pragma once

#include "here/git_files.h"

/* What git would run, or take settings from. Every value counts, also one that a later file
 * overrides or that a condition leaves out.
 *
 * The paths are as git would open them: links and ".." are not resolved, and they need not exist.
 * Those that are relative start from the top of the work tree. */
struct git_named_files {
	struct strings settings;  /* configuration files */
	struct strings hook_dirs; /* and templates, which hold hooks for new repositories */
	struct strings words;     /* of commands, any of which may be a script */
};

/* From the system's and the user's configuration, and the environment. */
void git_settings_shared(struct arena *arena, const char *home, struct git_named_files *out);

/* The settings of those same sources that hold in the work tree `top`. Of includeIf's conditions
 * only gitdir is ever true. */
void git_settings_in_force(struct arena *arena, const char *home, const char *top,
                           struct git_config *out);

/* The text of the user's own file of patterns to ignore. */
const char *git_settings_excludes(struct arena *arena, const char *home,
                                  const struct git_config *config);

/* From the repository of the work tree `top`. */
void git_settings_own(struct arena *arena, const char *home, const char *top,
                      struct git_named_files *out);

/* The submodules' directories, from `top`. */
void git_settings_submodules(struct arena *arena, const char *top, struct strings *out);

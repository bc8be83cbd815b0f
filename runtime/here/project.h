/* project.h - which directory is the project, and where its pending changes lie.
 *
 * In STATE/projects/ID:
 *   started                     holds the project's path; its mtime is when the last sandbox began
 *   TREE/files                  the upper layer of an overlay on that tree
 *   TREE/baseline, TREE/indexes see baseline.h */
#pragma once

#include "sandbox/daemon.h"
#include "settings/settings.h"

#define HERE_PROGRAM "tuckbox-here"

/* A host directory that the sandbox sees under an overlay. */
struct project_tree {
	const char *path, *upper_dir;
};

struct project {
	const char *root, *cwd, *home; /* absolute, with no links */
	const char *named_home;        /* as the environment has it, perhaps through a link */
	const char *state_dir, *cache_dir;
	/* The first is the root. A second is the git directory of a linked worktree or submodule.
	 */
	struct project_tree trees[2];
	size_t tree_count;
	struct project_settings settings; /* [here], and then each [project] that covers it */
	struct daemon monitor;
};

/* The nearest directory, from the working directory up, that has a .git or pending changes. With
 * none it is the working directory. Creates nothing. */
int project_find(struct arena *arena, const struct settings *settings, struct project *out,
                 struct error *err);

/* Creates the state directory, and notes that a sandbox starts now. */
int project_mark_start(const struct project *project, struct error *err);

/* 0 if no sandbox has ever started. */
struct timespec project_last_start(const struct project *project);

/* Fails with ERROR_REFUSED if a sandbox has the project's overlay mounted. */
int project_check_unmounted(const struct project *project, struct error *err);
int project_refuse_as_running(const struct project *project, struct error *err);

/* Lets this process read and change its user's files whatever their modes, by entering a user
 * namespace. It must not start a keeper afterwards. */
int project_gain_access(struct error *err);

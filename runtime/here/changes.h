/* changes.h - how a project's upper layers differ from the host's files.
 *
 * Only the upper layers are walked, so the cost follows the changes and not the project. */
#pragma once

#include "here/baseline.h"
#include "here/project.h"

enum change_kind { CHANGE_ADDED, CHANGE_MODIFIED, CHANGE_DELETED, CHANGE_KIND_COUNT };

enum { WHOLE_TREE = 1 }; /* a group_size: no name, and the slash */

struct change {
	const struct project_tree *tree;
	const char *path; /* from the tree's top */
	enum change_kind kind;
	mode_t old_mode, new_mode; /* 0 on the side that has no file */
	ino_t old_inode;
	struct timespec old_mtime;
	bool conflict; /* the host has changed it too */

	/* Set by review_changes. */
	const char *held;  /* the reason, or NULL */
	size_t held_size;  /* so much of `path` names what is held: itself, or a directory above */
	size_t group_size; /* if not 0, so much of `path` names a directory that is summed up */
	bool named;        /* set by selection_keep: the user has named what is held */
};

/* A directory comes before its content. Where a file took a directory's place, or the reverse,
 * there is a deletion and then an addition. */
struct changes {
	struct change *items;
	size_t count;
};

int changes_find(struct arena *arena, const struct project *project, struct changes *out,
                 struct error *err);

/* Also stores the baselines, and takes out of the upper layers whatever makes no difference, so
 * that later edits on the host show through. The overlays must not be mounted. */
int changes_settle(struct arena *arena, const struct project *project, struct changes *out,
                   struct error *err);

/* Before a run, and after project_mark_start: notes what the project's git indexes have staged. */
int changes_note_indexes(const struct project *project, struct error *err);

static inline bool change_is_directory(const struct change *change)
{
	return S_ISDIR(change->old_mode) || S_ISDIR(change->new_mode);
}

/* Open the top of a tree, as O_PATH. Set errno. */
int changes_open_host(const struct project_tree *tree);
int changes_open_upper(const struct project_tree *tree);

/* Opens the upper layer's directory that holds `path`. A deleted directory on the way is first
 * turned into one deletion for each of its entries. Sets errno. */
int changes_open_parent(const struct project_tree *tree, const char *path);

/* A symbolic link's target, or "". No link on the way is followed. */
const char *changes_read_link(struct arena *arena, int top_fd, const char *path);

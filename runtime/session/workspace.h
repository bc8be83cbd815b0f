/* workspace.h - a session's files in a sandbox, and getting them safely back into the store. */
#pragma once

#include "sandbox/sandbox.h"
#include "session/lease.h"
#include "snapshot/stat_cache.h"

/* Start from { .fd = -1 }. */
struct workspace {
	int fd; /* stays good when the sandbox has died */
	struct stat_cache cache;
	struct buffer lineage; /* as unsaved.h has it */
	bool superseded;       /* the session has moved on elsewhere, so these files are stale */
};

enum save_outcome {
	SAVE_DONE,
	SAVE_KEPT, /* failed, but the files are safe on this host's disk, or in another session */
	SAVE_IN_MEMORY, /* failed, and the workspace is the only copy */
};

/* Refuses a session that does not fit into `disk_bytes`. */
int workspace_check_size(const struct history *history, uint64_t disk_bytes, struct error *err);

/* Fills a new sandbox's workspace with the newest revision. An ordinary user's process joins the
 * sandbox's user namespace for good, since only there can it read files of any mode. */
int workspace_load(struct workspace *workspace, const struct sandbox *sandbox,
                   struct history *history, uint64_t disk_bytes, struct error *err);

/* Takes a lost lease again. Fails unless the store is as this workspace left it. */
int workspace_reclaim(struct workspace *workspace, struct lease *lease, struct error *err);

/* Nothing may write to the workspace meanwhile. If it has not changed, nothing is written. */
enum save_outcome workspace_save(struct workspace *workspace, struct lease *lease, const char *note,
                                 struct error *err);
void workspace_close(struct workspace *workspace);

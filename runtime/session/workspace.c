/* workspace.c - a session's files in a sandbox, and getting them safely back into the store. */
#include "session/workspace.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "base/file.h"
#include "session/unsaved.h"
#include "snapshot/capture.h"
#include "snapshot/collect.h"
#include "snapshot/restore.h"

static int refuse_size(const struct revision *revision, uint64_t disk_bytes, struct error *err)
{
	return error_set(err, ERROR_REFUSED,
	                 "its workspace takes %s in %" PRIu64
	                 " files, which does not fit this call's "
	                 "--disk of %s; raise --disk",
	                 units_format(UNIT_BYTES, revision->bytes).text, revision->files,
	                 units_format(UNIT_BYTES, disk_bytes).text);
}

int workspace_check_size(const struct history *history, uint64_t disk_bytes, struct error *err)
{
	const struct revision *newest = head_newest(&history->head);

	return newest && newest->bytes > disk_bytes ? refuse_size(newest, disk_bytes, err) : 0;
}

static int join_owner(const struct sandbox *sandbox, struct error *err)
{
	if (geteuid() == 0)
		return 0;

	AUTO_CLOSE int fd = sandbox_owner(sandbox, err);
	if (fd < 0)
		return -1;
	return setns(fd, CLONE_NEWUSER) < 0 ? error_errno(err, "join the sandbox's user namespace")
	                                    : 0;
}

/* Commands start in the workspace, so one that has locked it would be the session's last. */
static int unlock_top(int fd, struct error *err)
{
	struct stat stat;

	if (fstat(fd, &stat) < 0 ||
	    (!(stat.st_mode & S_IXUSR) && fchmod(fd, (stat.st_mode & ALLPERMS) | S_IRWXU) < 0))
		return error_errno(err, "unlock " SPEC_WORKSPACE);
	return 0;
}

static void restart_lineage(struct workspace *workspace, const struct history *history)
{
	const struct revision *newest = head_newest(&history->head);

	workspace->lineage.size = 0;
	buffer_add(&workspace->lineage, newest ? &newest->snapshot : &(struct digest){ 0 },
	           DIGEST_SIZE);
}

int workspace_load(struct workspace *workspace, const struct sandbox *sandbox,
                   struct history *history, uint64_t disk_bytes, struct error *err)
{
	const struct revision *newest = head_newest(&history->head);

	if (join_owner(sandbox, err) < 0)
		return -1;
	workspace->fd =
		file_open_in_root(sandbox->root_fd, SPEC_WORKSPACE, O_RDONLY | O_DIRECTORY, 0);
	if (workspace->fd < 0)
		return error_errno(err, "open " SPEC_WORKSPACE);
	restart_lineage(workspace, history);
	if (newest && restore_workspace(workspace->fd, &history->objects, &newest->snapshot,
	                                &workspace->cache, err) < 0)
		return err->errnum == ENOSPC ? refuse_size(newest, disk_bytes, err)
		                             : history_blame(history, newest, err);
	return unlock_top(workspace->fd, err);
}

int workspace_reclaim(struct workspace *workspace, struct lease *lease, struct error *err)
{
	if (lease->held && !workspace->superseded)
		return 0;

	int taken = lease_retake(lease, err);
	if (taken < 0)
		return -1;
	if (taken && unsaved_follows(&lease->history, &workspace->lineage))
		return 0;
	if (!taken)
		lease_drop(lease);
	workspace->superseded = true;
	return error_set(err, ERROR_BUSY, "another host has taken it over");
}

static int commit(struct workspace *workspace, struct history *history, const char *note,
                  struct error *err)
{
	struct revision revision = { 0 };

	snprintf(revision.note, sizeof(revision.note), "%s", note);
	if (history_prepare(history, err) < 0 ||
	    capture_workspace(workspace->fd, &history->objects, &workspace->cache, &revision, err) <
	            0)
		return -1;
	/* A commit can take effect although its answer is lost. */
	buffer_add(&workspace->lineage, &revision.snapshot, DIGEST_SIZE);
	if (history_commit(history, revision, err) < 0)
		return -1;
	restart_lineage(workspace, history);
	return 0;
}

/* Tries twice, since a connection may have gone stale while the program ran. What a failed try has
 * put is collected, because a store that is full would stay so. */
static int save_to_store(struct workspace *workspace, struct lease *lease, const char *note,
                         struct error *err)
{
	struct error ignored;

	for (int tries = 0; tries < 2; tries++) {
		if (workspace_reclaim(workspace, lease, err) < 0)
			return -1;
		if (commit(workspace, &lease->history, note, err) == 0)
			return 0;
		lease_drop(lease);
		if (workspace_reclaim(workspace, lease, &ignored) < 0)
			return -1;
		if (collect_family(&lease->history.objects, &ignored) < 0 ||
		    object_store_unlock(&lease->history.objects, &ignored) < 0)
			lease_drop(lease);
	}
	return -1;
}

static enum save_outcome keep_here(struct workspace *workspace, struct lease *lease,
                                   struct error *err)
{
	struct error failure;

	error_wrap(err, "not saved");
	if (unsaved_keep(lease->settings, lease->name, workspace->fd, &workspace->lineage,
	                 &failure) < 0) {
		error_remedy(err, "the new files are kept, but only in memory: mend that, then run "
		                  "the next call or `tuckbox session close`");
		return SAVE_IN_MEMORY;
	}
	if (workspace->superseded && lease->held)
		return unsaved_deliver(&lease->history, lease->settings, err) < 0 ? SAVE_KEPT
		                                                                  : SAVE_DONE;
	error_remedy(err, "the new files are kept on this host, and the next call or `tuckbox "
	                  "session close` tries again");
	return SAVE_KEPT;
}

enum save_outcome workspace_save(struct workspace *workspace, struct lease *lease, const char *note,
                                 struct error *err)
{
	const struct paths *paths = &lease->settings->paths;

	if (unlock_top(workspace->fd, err) < 0 || save_to_store(workspace, lease, note, err) < 0)
		return keep_here(workspace, lease, err);
	if (unsaved_exists(paths, lease->name) && unsaved_discard(paths, lease->name, err) < 0)
		return SAVE_KEPT;
	return SAVE_DONE;
}

void workspace_close(struct workspace *workspace)
{
	close_slot(&workspace->fd);
	stat_cache_free(&workspace->cache);
	buffer_free(&workspace->lineage);
}

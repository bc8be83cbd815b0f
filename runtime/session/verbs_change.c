/* verbs_change.c - the subcommands that change a session: restore, fork, import, close and rm. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "contract/report.h"
#include "engine/end_note.h"
#include "engine/monitor_client.h"
#include "engine/session_options.h"
#include "session/lease.h"
#include "session/unsaved.h"
#include "session/verbs.h"
#include "snapshot/reader.h"
#include "snapshot/tar_import.h"

/* All that the session had on this host is in its history when this returns. */
static int acquire(struct lease *lease, struct error *err)
{
	if (lease_acquire(lease, MONITOR_CLOSE, err) < 0)
		return -1;
	return unsaved_deliver(&lease->history, lease->settings, err);
}

int verb_report(const struct invocation *invocation, const char *name,
                const struct revision *revision, struct error *err)
{
	AUTO_BUFFER struct buffer json = { 0 };

	if (!invocation->json) {
		if (revision)
			printf("%s is at revision %" PRIu64 "\n", name, revision->number);
		return 0;
	}
	emit_open(&json, NULL, '{');
	emit_text(&json, "name", name);
	if (revision)
		emit_integer(&json, "revision", (int64_t)revision->number);
	emit_close(&json, '}');
	return report_json(&json, err);
}

/* The change is durable already, and what tidying leaves undone the next change makes up. */
static int report_revision(const struct invocation *invocation, struct lease *lease,
                           struct error *err)
{
	struct error ignored;

	history_tidy(&lease->history, &ignored);
	return verb_report(invocation, lease->name, head_newest(&lease->history.head), err);
}

static int check_revision(const struct settings *settings, const char *name, const char *number,
                          struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };

	if (lease_browse(settings, &store, err) < 0 ||
	    history_open(&store, &settings->sessions, name, true, &history, err) < 0)
		return -1;
	return history_find(&history, number, err) ? 0 : -1;
}

int verb_restore(const struct invocation *invocation, struct error *err)
{
	AUTO_LEASE struct lease lease = { invocation->settings, invocation->words[0],
		                          .salvage = true };
	struct history *history = &lease.history;
	const char *number = invocation->words[1];

	/* First without the lease, so that a mistyped number does not cost a live sandbox. */
	if (check_revision(lease.settings, lease.name, number, err) < 0 || acquire(&lease, err) < 0)
		return -1;

	const struct revision *found = history_find(history, number, err);
	if (!found)
		return -1;
	if (reader_verify(&history->objects, &found->snapshot, err) < 0)
		return history_blame(history, found, err);

	struct revision revision = *found;
	snprintf(revision.note, sizeof(revision.note), "restore %" PRIu64, found->number);
	return history_commit(history, revision, err) < 0
	               ? -1
	               : report_revision(invocation, &lease, err);
}

static int refuse_existing(const struct settings *settings, const char *name, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };

	if (lease_browse(settings, &store, err) < 0 ||
	    history_open(&store, &settings->sessions, name, false, &history, err) < 0)
		return -1;
	return history_refuse_existing(&history, err);
}

static int deliver_leftovers(const struct settings *settings, const char *name, struct error *err)
{
	AUTO_LEASE struct lease lease = { .settings = settings, .name = name };

	if (!unsaved_exists(&settings->paths, name))
		return 0;
	return acquire(&lease, err) < 0 ? -1 : history_tidy(&lease.history, err);
}

int verb_fork(const struct invocation *invocation, struct error *err)
{
	const char *source = invocation->words[0];
	AUTO_LEASE struct lease lease = { .settings = invocation->settings,
		                          .name = invocation->words[1] };

	if (session_check_name(lease.name, err) < 0 ||
	    deliver_leftovers(lease.settings, source, err) < 0)
		return -1;
	if (refuse_existing(lease.settings, lease.name, err) < 0 || acquire(&lease, err) < 0 ||
	    history_fork(&lease.history, source, err) < 0)
		return -1;
	return report_revision(invocation, &lease, err);
}

static int read_archive(const struct settings *settings, const char *path, struct tree_builder *out,
                        struct error *err)
{
	bool piped = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd = piped ? -1 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (!piped && fd < 0)
		return error_errno(err, "open %s", path);
	if (paths_make(settings->paths.state, err) < 0 ||
	    tree_builder_open(settings->paths.state, settings->ceilings.value[LIMIT_DISK], out,
	                      err) < 0)
		return -1;
	if (tar_import(piped ? STDIN_FILENO : fd, out, err) < 0)
		return error_wrap(err, "%s", piped ? "stdin" : path);
	return 0;
}

int verb_import(const struct invocation *invocation, struct error *err)
{
	AUTO_TREE_BUILDER struct tree_builder builder = { 0 };
	AUTO_LEASE struct lease lease = { .settings = invocation->settings,
		                          .name = invocation->words[0] };
	struct revision revision = { .note = "import" };

	/* The archive comes first: it may be bad, slow, or the output of a call in this session. */
	if (read_archive(lease.settings, invocation->words[1], &builder, err) < 0 ||
	    acquire(&lease, err) < 0 || history_prepare(&lease.history, err) < 0 ||
	    tree_builder_write(&builder, &lease.history.objects, &revision, err) < 0 ||
	    history_commit(&lease.history, revision, err) < 0)
		return -1;
	return report_revision(invocation, &lease, err);
}

int verb_close(const struct invocation *invocation, struct error *err)
{
	AUTO_LEASE struct lease lease = { .settings = invocation->settings,
		                          .name = invocation->words[0] };

	if (acquire(&lease, err) < 0 || history_expect(&lease.history, err) < 0 ||
	    history_tidy(&lease.history, err) < 0)
		return -1;
	end_note_write(&lease.settings->paths, lease.name,
	               end_note_read(&lease.settings->paths, lease.name).last_process_id, "");
	return verb_report(invocation, lease.name, NULL, err);
}

int verb_rm(const struct invocation *invocation, struct error *err)
{
	AUTO_LEASE struct lease lease = { invocation->settings, invocation->words[0],
		                          .salvage = true };
	const struct paths *paths = &lease.settings->paths;

	/* These go first, lest a removal that is cut short leave them to the next of that name. */
	if (lease_acquire(&lease, MONITOR_DISCARD, err) < 0 ||
	    session_options_remove(paths, lease.name, err) < 0)
		return -1;
	end_note_remove(paths, lease.name);
	if (!lease.history.damaged && !unsaved_exists(paths, lease.name) &&
	    history_expect(&lease.history, err) < 0)
		return -1;
	if (unsaved_discard(paths, lease.name, err) < 0 || history_remove(&lease.history, err) < 0)
		return -1;
	return verb_report(invocation, lease.name, NULL, err);
}

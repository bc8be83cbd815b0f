/* unsaved.c - keeping files on this host while their store cannot take them. */
#include "session/unsaved.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/tree.h"
#include "engine/monitor_client.h"
#include "snapshot/capture.h"
#include "snapshot/manifest.h"

#define AUTO_LOCAL_STORE __attribute__((cleanup(local_store_close)))

struct local_store {
	struct session_settings settings;
	struct store store;
	struct history history;
};

static const char *path_of(struct arena *arena, const struct paths *paths, const char *name)
{
	return arena_format(arena, "%s/" UNSAVED_DIR "/%s", paths->state, session_id(name).text);
}

static int local_store_open(const struct settings *settings, const char *name,
                            struct local_store *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	out->settings = settings->sessions;
	out->settings.history = 1;
	if (store_open_directory(path_of(&arena, &settings->paths, name), &out->store, err) < 0)
		return -1;
	return history_open(&out->store, &out->settings, name, false, &out->history, err);
}

static void local_store_close(struct local_store *local)
{
	history_close(&local->history);
	store_close(&local->store);
}

bool unsaved_exists(const struct paths *paths, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };

	return access(path_of(&arena, paths, name), F_OK) == 0;
}

/* By way of another name, so that a crash leaves no half of a snapshot under the real one. */
int unsaved_discard(const struct paths *paths, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_of(&arena, paths, name);
	const char *doomed = arena_format(&arena, "%s.old", path);

	if (tree_remove(AT_FDCWD, doomed, err) < 0)
		return -1;
	if (rename(path, doomed) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "remove %s", path);
	return tree_remove(AT_FDCWD, doomed, err);
}

static int save_locally(struct local_store *local, int workspace_fd, struct buffer *lineage,
                        struct error *err)
{
	AUTO_STAT_CACHE struct stat_cache cache = { 0 };
	struct revision revision = { .note = "retry" };

	if (history_prepare(&local->history, err) < 0 ||
	    capture_workspace(workspace_fd, &local->history.objects, &cache, &revision, err) < 0)
		return -1;
	if (!digests_contain(digests_in(lineage), &revision.snapshot))
		buffer_add(lineage, &revision.snapshot, sizeof(revision.snapshot));
	if (store_put(&local->store, "store", "lineage", lineage, err) < 0)
		return -1;
	return history_commit(&local->history, revision, err);
}

int unsaved_keep(const struct settings *settings, const char *name, int workspace_fd,
                 struct buffer *lineage, struct error *err)
{
	AUTO_LOCAL_STORE struct local_store local = { 0 };
	bool first = !unsaved_exists(&settings->paths, name);
	struct error ignored;

	if (local_store_open(settings, name, &local, err) == 0 &&
	    save_locally(&local, workspace_fd, lineage, err) == 0) {
		history_tidy(&local.history, &ignored);
		return 0;
	}
	/* The likely cause is a full disk, which half a snapshot should not keep full. */
	if (first)
		unsaved_discard(&settings->paths, name, &ignored);
	return -1;
}

bool unsaved_follows(const struct history *history, const struct buffer *lineage)
{
	const struct revision *newest = head_newest(&history->head);

	return !newest || digests_contain(digests_in(lineage), &newest->snapshot);
}

static int copy_newest(struct history *from, struct history *to, struct error *err)
{
	const struct revision *revision = head_newest(&from->head);

	if (history_prepare(to, err) < 0 ||
	    manifest_copy(&from->objects, &revision->snapshot, &to->objects, err) < 0)
		return -1;
	return history_commit(to, *revision, err);
}

/* The name comes from the content, so nobody else is at work on it, and a retry makes no second. */
static int copy_aside(struct history *from, const struct history *rival, struct buffer *name,
                      struct error *err)
{
	AUTO_HISTORY struct history aside = { 0 };
	const char *own = from->head.name;

	buffer_add(name, own, utf8_whole_size(own, strnlen(own, SESSION_NAME_MAX_BYTES - 32)));
	buffer_format(name, ".conflict-%.8s", digest_hex(&head_newest(&from->head)->snapshot).text);
	if (history_open(rival->store, rival->settings, name->data, false, &aside, err) < 0 ||
	    copy_newest(from, &aside, err) < 0)
		return -1;
	return history_tidy(&aside, err);
}

static int deliver(struct history *history, const struct settings *settings, struct buffer *aside,
                   struct error *err)
{
	AUTO_LOCAL_STORE struct local_store local = { 0 };
	AUTO_BUFFER struct buffer lineage = { 0 };

	if (local_store_open(settings, history->head.name, &local, err) < 0 ||
	    store_get(&local.store, "store", "lineage", &lineage, err) < 0)
		return -1;

	const struct revision *kept = head_newest(&local.history.head);
	if (!kept)
		return 0;
	if (unsaved_follows(history, &lineage))
		return copy_newest(&local.history, history, err);
	if (lineage.size >= DIGEST_SIZE &&
	    digest_equal(digests_in(&lineage).items, &kept->snapshot))
		return 0; /* They are as restored, so the other's update is the only one. */
	return copy_aside(&local.history, history, aside, err);
}

int unsaved_deliver(struct history *history, const struct settings *settings, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer aside = { 0 };
	const char *name = arena_text(&arena, history->head.name);

	if (!unsaved_exists(&settings->paths, name))
		return 0;
	if (deliver(history, settings, &aside, err) < 0)
		return error_wrap(err, "save the files that are kept in %s",
		                  path_of(&arena, &settings->paths, name));
	if (unsaved_discard(&settings->paths, name, err) < 0)
		return -1;
	if (aside.size)
		return error_set(
			err, ERROR_BUSY,
			"another host changed it while this one had files that it could not "
			"save; those are now the session %s",
			aside.data);
	return 0;
}

static void list_one(struct arena *arena, const char *path, const char *id,
                     struct unsaved_list *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_HEAD struct head head = { 0 };
	struct error ignored;

	if (file_read(AT_FDCWD, arena_format(arena, "%s/%s/" HEADS_FOLDER "/%s", path, id, id),
	              STORE_MAX_BYTES, &text, &ignored) == 0 &&
	    head_parse(&text, &head, &ignored) == 0)
		*LIST_ADD(arena, out) =
			(struct unsaved_item){ arena_text(arena, head.name), *head_newest(&head) };
}

void unsaved_list(struct arena *arena, const struct paths *paths, struct unsaved_list *out)
{
	const char *path = arena_format(arena, "%s/" UNSAVED_DIR, paths->state);
	AUTO_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		list_one(arena, path, entry->d_name, out);
}

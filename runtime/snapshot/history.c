/* history.c - one session in one store. */
#include "snapshot/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "engine/monitor_client.h"
#include "snapshot/collect.h"
#include "snapshot/manifest.h"

static const struct buffer empty_value = { .data = "" };

static int explain_damage(const struct head *backup, struct error *err)
{
	if (backup->count)
		return error_remedy(err, "see its backup with `tuckbox session log`, and choose a "
		                         "revision with `tuckbox session restore`");
	return error_remedy(err, "bring it back from a copy of the store, or give it up with "
	                         "`tuckbox session rm`");
}

int history_open(struct store *store, const struct session_settings *settings, const char *name,
                 bool salvage, struct history *out, struct error *err)
{
	*out = (struct history){ .store = store, .settings = settings, .id = session_id(name) };
	if (head_load(store, out->id.text, &out->head, &out->text, err) < 0) {
		out->damaged = err->errnum == EBADMSG;
		if (!out->damaged || !salvage)
			return out->damaged ? explain_damage(&out->head, err) : -1;
	}
	if (!out->head.count) {
		out->head.name = arena_text(&out->head.arena, name);
		out->head.family = out->id;
	}
	object_store_open(store, &out->head.family, settings->wait_timeout_ms, &out->objects);
	return 0;
}

void history_close(struct history *history)
{
	head_free(&history->head);
	buffer_free(&history->text);
	object_store_close(&history->objects);
	*history = (struct history){ 0 };
}

int history_expect(const struct history *history, struct error *err)
{
	if (history->head.count)
		return 0;
	if (!history->damaged)
		return error_set(err, ERROR_NOT_FOUND,
		                 "there is no such session; see `tuckbox session ls`");
	error_set(err, ERROR_SYSTEM, "damaged: its list of revisions cannot be read");
	return explain_damage(&history->head, err);
}

int history_refuse_existing(const struct history *history, struct error *err)
{
	if (history->head.count)
		return error_set(err, ERROR_INVALID, "%s exists already; choose another name",
		                 history->head.name);
	return 0;
}

const struct revision *history_find(const struct history *history, const char *number,
                                    struct error *err)
{
	const struct head *head = &history->head;
	uint64_t wanted;

	if (history_expect(history, err) < 0)
		return NULL;
	if (units_parse(UNIT_COUNT, number, &wanted, err) < 0) {
		error_set(err, ERROR_INVALID,
		          "a revision is a number from `tuckbox session log`, not '%.40s'", number);
		return NULL;
	}
	for (size_t i = 0; i < head->count; i++)
		if (head->items[i].number == wanted)
			return &head->items[i];
	error_set(err, ERROR_NOT_FOUND, "it has revisions %" PRIu64 " to %" PRIu64 ", not %" PRIu64,
	          head->items[0].number, head_newest(head)->number, wanted);
	return NULL;
}

/* A reader without the lease can be overtaken by the collector. */
static bool was_dropped(const struct history *history, const struct revision *revision)
{
	AUTO_HISTORY struct history now = { 0 };
	struct error ignored;

	return history_open(history->store, history->settings, history->head.name, false, &now,
	                    &ignored) == 0 &&
	       (!now.head.count || now.head.items[0].number > revision->number);
}

int history_blame(const struct history *history, const struct revision *revision, struct error *err)
{
	if (err->errnum == EBADMSG && was_dropped(history, revision))
		error_set(err, ERROR_BUSY, "it left the history while it was read; try again");
	if (err->errnum == EBADMSG && history->head.count > 1)
		error_remedy(
			err,
			"choose another from `tuckbox session log` with `tuckbox session restore`");
	return error_wrap(err, "revision %" PRIu64, revision->number);
}

int history_prepare(struct history *history, struct error *err)
{
	const struct revision *newest = head_newest(&history->head);
	struct object_store *objects = &history->objects;

	if (objects->present.root)
		return 0;
	if (newest && manifest_mark(objects, &newest->snapshot, &objects->present, err) < 0)
		return err->errnum == EBADMSG ? 0 : -1;
	if (newest)
		return 0;
	/* First, so that what a crash leaves of the first save can be found and collected. */
	if (object_store_lock(objects, err) < 0 ||
	    store_put(history->store, FAMILIES_FOLDER, objects->family.text, &empty_value, err) < 0)
		return -1;
	return store_sync(history->store, err);
}

static uint64_t unix_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void format_next_head(const struct history *history, struct revision revision,
                             struct buffer *out)
{
	const struct head *head = &history->head;
	AUTO_HEAD struct head next = { .name = head->name, .family = head->family };

	for (size_t i = 0; i < head->count; i++)
		if (head->count - i < history->settings->history)
			*LIST_ADD(&next.arena, &next) = head->items[i];
	revision.number = head->count ? head_newest(head)->number + 1 : 1;
	revision.time_ms = unix_time_ms();
	*LIST_ADD(&next.arena, &next) = revision;
	head_format(&next, out);
}

static int move_head(struct history *history, const struct revision *revision, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct buffer *old = history->text.data ? &history->text : NULL;

	format_next_head(history, *revision, &text);

	int swapped = store_swap(history->store, HEADS_FOLDER, history->id.text, old, &text, err);
	if (swapped <= 0)
		return swapped ? -1
		               : error_set(err, ERROR_BUSY, "another has changed it meanwhile");
	history->pruned |= history->head.count >= history->settings->history;
	history->untidy = true;
	history->damaged = false;
	history->text.size = 0;
	buffer_add(&history->text, text.data, text.size);
	head_free(&history->head);
	return head_parse(&text, &history->head, err);
}

int history_commit(struct history *history, struct revision revision, struct error *err)
{
	const struct revision *newest = head_newest(&history->head);
	struct object_store *objects = &history->objects;

	if (newest && !history->damaged && digest_equal(&newest->snapshot, &revision.snapshot))
		return store_sync(history->store, err) < 0 ? -1 : object_store_unlock(objects, err);
	if (object_store_lock(objects, err) < 0 || move_head(history, &revision, err) < 0)
		return -1;
	/* What only older revisions hold can be collected from now on. */
	digest_map_free(&objects->present);
	return object_store_unlock(objects, err);
}

/* Collecting reads the history of each member, so a family of N does it at every Nth revision. */
static int collect_if_due(struct history *history, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings members = { 0 };

	if (collect_list_members(&history->objects, &arena, &members, err) < 0)
		return -1;
	if (head_newest(&history->head)->number % members.count != 0)
		return 0;
	history->pruned = false;
	if (collect_family(&history->objects, err) < 0 && err->errnum != EBADMSG)
		return -1;
	return object_store_unlock(&history->objects, err);
}

int history_tidy(struct history *history, struct error *err)
{
	if (!history->untidy)
		return 0;
	history->untidy = false;
	if (store_put(history->store, BACKUPS_FOLDER, history->id.text, &history->text, err) < 0 ||
	    store_sync(history->store, err) < 0)
		return -1;
	return history->pruned ? collect_if_due(history, err) : 0;
}

static int read_source(const struct history *history, const char *name, struct sha256_hex *family,
                       struct revision *newest, struct error *err)
{
	AUTO_HISTORY struct history source = { 0 };

	if (history_open(history->store, history->settings, name, false, &source, err) < 0 ||
	    history_expect(&source, err) < 0)
		return -1;
	*family = source.head.family;
	*newest = *head_newest(&source.head);
	return 0;
}

int history_fork(struct history *history, const char *source, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct object_store *objects = &history->objects;
	struct sha256_hex *family = &history->head.family;
	struct revision revision;

	if (history_refuse_existing(history, err) < 0 ||
	    read_source(history, source, family, &revision, err) < 0)
		return -1;
	object_store_close(objects);
	object_store_open(history->store, family, history->settings->wait_timeout_ms, objects);
	/* Read again under the lock, so that nothing is collected before the fork refers to it. */
	if (object_store_lock(objects, err) < 0 ||
	    read_source(history, source, family, &revision, err) < 0)
		return -1;
	if (strcmp(family->text, objects->family.text) != 0)
		return error_set(err, ERROR_BUSY, "it was replaced meanwhile; try again");
	if (store_put(history->store, arena_format(&arena, FORKS_FOLDER, family->text),
	              history->id.text, &empty_value, err) < 0)
		return -1;
	snprintf(revision.note, sizeof(revision.note), "fork");
	return history_commit(history, revision, err);
}

/* A backup without its head would mean damage, so it goes first. */
int history_remove(struct history *history, struct error *err)
{
	struct store *store = history->store;

	if (object_store_lock(&history->objects, err) < 0 ||
	    store_remove(store, BACKUPS_FOLDER, history->id.text, err) < 0 ||
	    store_sync(store, err) < 0 ||
	    store_remove(store, HEADS_FOLDER, history->id.text, err) < 0 ||
	    store_sync(store, err) < 0)
		return -1;
	if (collect_family(&history->objects, err) < 0 && err->errnum != EBADMSG)
		return -1;
	return object_store_unlock(&history->objects, err);
}

/* verbs_list.c - the subcommands that list: ls and log, and the lines for doctor. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "contract/report.h"
#include "engine/monitor_client.h"
#include "sandbox/logout.h"
#include "session/lease.h"
#include "session/unsaved.h"
#include "session/verbs.h"

#define REVISION_FORMAT "%8s  %-20s  %7s  %6s  "

struct listing {
	struct row {
		const char *name;
		struct revision revision;
		bool live, unsaved, damaged;
	} * items;
	size_t count;
};

static struct units_text format_time(uint64_t time_ms)
{
	struct units_text out = { "-" };
	time_t seconds = (time_t)(time_ms / 1000);
	struct tm parts;

	if (time_ms && gmtime_r(&seconds, &parts))
		strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return out;
}

static void emit_revision(struct buffer *json, const struct revision *revision)
{
	emit_integer(json, "revision", (int64_t)revision->number);
	emit_text(json, "savedAt", revision->time_ms ? format_time(revision->time_ms).text : NULL);
	emit_integer(json, "files", (int64_t)revision->files);
	emit_integer(json, "bytes", (int64_t)revision->bytes);
}

static void print_revision(const struct revision *revision)
{
	printf(REVISION_FORMAT, units_format(UNIT_COUNT, revision->number).text,
	       format_time(revision->time_ms).text, units_format(UNIT_COUNT, revision->files).text,
	       units_format(UNIT_BYTES, revision->bytes).text);
}

/* One damaged session must not hide the rest. */
static int add_stored(struct arena *arena, struct store *store, const char *id, struct listing *out,
                      struct error *err)
{
	AUTO_HEAD struct head head = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	int found = head_load(store, id, &head, &text, err);

	if (found < 0 && err->errnum != EBADMSG && err->kind != ERROR_UNSUPPORTED)
		return -1;
	if (head.count)
		*LIST_ADD(arena, out) = (struct row){ arena_text(arena, head.name),
			                              *head_newest(&head), .damaged = found < 0 };
	else if (found < 0)
		report_line("the session with the id %s is not listed: %s", id, err->text);
	return 0;
}

static struct row *find_row(const struct listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->count; i++)
		if (strcmp(listing->items[i].name, name) == 0)
			return &listing->items[i];
	return NULL;
}

static int add_local(struct arena *arena, const struct paths *paths, struct listing *listing,
                     struct error *err)
{
	struct unsaved_list unsaved = { 0 };
	struct records monitors = { 0 };

	unsaved_list(arena, paths, &unsaved);
	for (size_t i = 0; i < unsaved.count; i++) {
		struct row *row = find_row(listing, unsaved.items[i].name);
		if (!row) {
			row = LIST_ADD(arena, listing);
			*row = (struct row){ .name = unsaved.items[i].name,
				             .revision = unsaved.items[i].revision };
			row->revision.number = 0;
		}
		row->unsaved = true;
	}
	if (monitor_list(arena, paths, true, &monitors, err) < 0)
		return -1;
	for (size_t i = 0; i < monitors.count; i++) {
		const struct record *monitor = &monitors.items[i];
		struct row *row = find_row(listing, monitor->name);
		if (!row && monitor->unsaved)
			*(row = LIST_ADD(arena, listing)) = (struct row){ .name = monitor->name };
		if (row) {
			row->live = monitor->live;
			row->unsaved |= monitor->unsaved;
		}
	}
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->name, ((const struct row *)b)->name);
}

static int load_listing(struct arena *arena, const struct settings *settings, struct listing *out,
                        struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	struct strings ids = { 0 };

	if (lease_browse(settings, &store, err) < 0 ||
	    store_list(&store, HEADS_FOLDER, arena, &ids, err) < 0)
		return -1;
	for (size_t i = 0; i < ids.count; i++)
		if (sha256_is_hex(ids.items[i]) &&
		    add_stored(arena, &store, ids.items[i], out, err) < 0)
			return -1;
	if (add_local(arena, &settings->paths, out, err) < 0)
		return -1;
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), by_name);
	return 0;
}

static void print_listing(const struct listing *listing)
{
	printf(REVISION_FORMAT "%-7s  %s\n", "REVISION", "SAVED", "FILES", "SIZE", "STATE", "NAME");
	for (size_t i = 0; i < listing->count; i++) {
		const struct row *row = &listing->items[i];
		const char *state = row->live ? "live" : "saved";
		if (row->damaged || row->unsaved)
			state = row->damaged ? "damaged" : "unsaved";
		print_revision(&row->revision);
		printf("%-7s  %s\n", state, row->name);
	}
}

int verb_ls(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	struct listing listing = { 0 };

	if (load_listing(&arena, invocation->settings, &listing, err) < 0)
		return -1;
	if (!invocation->json) {
		print_listing(&listing);
		return 0;
	}
	emit_open(&json, NULL, '[');
	for (size_t i = 0; i < listing.count; i++) {
		const struct row *row = &listing.items[i];
		emit_open(&json, NULL, '{');
		emit_text(&json, "name", row->name);
		emit_revision(&json, &row->revision);
		emit_bool(&json, "live", row->live);
		emit_bool(&json, "unsaved", row->unsaved);
		emit_bool(&json, "damaged", row->damaged);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	return report_json(&json, err);
}

static void print_log(const struct head *head)
{
	printf(REVISION_FORMAT "%s\n", "REVISION", "SAVED", "FILES", "SIZE", "BY");
	for (size_t i = head->count; i-- > 0;) {
		print_revision(&head->items[i]);
		puts(head->items[i].note);
	}
}

int verb_log(const struct invocation *invocation, struct error *err)
{
	const struct settings *settings = invocation->settings;
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };

	if (lease_browse(settings, &store, err) < 0 ||
	    history_open(&store, &settings->sessions, invocation->words[0], true, &history, err) <
	            0 ||
	    history_expect(&history, err) < 0)
		return -1;
	if (history.damaged)
		report_line("the list of revisions is damaged; this is its backup, which may lack "
		            "the newest");
	if (!invocation->json) {
		print_log(&history.head);
		return 0;
	}
	emit_open(&json, NULL, '[');
	for (size_t i = history.head.count; i-- > 0;) {
		emit_open(&json, NULL, '{');
		emit_revision(&json, &history.head.items[i]);
		emit_text(&json, "note", history.head.items[i].note);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	return report_json(&json, err);
}

static int try_writing(struct store *store, struct error *err)
{
	AUTO_BUFFER struct buffer value = { 0 };

	buffer_add_text(&value, "tuckbox doctor\n");
	if (store_lock(store, "doctor", 5000, err) < 0 ||
	    store_put(store, "store", "doctor", &value, err) < 0 || store_sync(store, err) < 0)
		return -1;
	return store_remove(store, "store", "doctor", err);
}

int verb_doctor(const struct invocation *invocation, struct error *err)
{
	AUTO_STORE struct store store = { 0 };

	if (logout_ends_daemons())
		puts("warn\tlogout\t" LOGOUT_WARNING "\t" LOGOUT_REMEDY);
	if (lease_browse(invocation->settings, &store, err) < 0 || try_writing(&store, err) < 0) {
		printf("fail\tsession store\t%s\tmend it, or change [sessions] store\n", err->text);
		return 0;
	}

	const char *advice = store.driver->advise ? store.driver->advise(&store) : NULL;
	if (advice)
		printf("warn\tsession store\t%s can lose saved files\tset `%s` on the server\n",
		       store.address.text, advice);
	else
		printf("ok\tsession store\t%s\t\n", store.address.text);
	return 0;
}

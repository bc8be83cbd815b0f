/* session_sandbox.c - the one sandbox that a holder keeps. */
#include "session/session_sandbox.h"

#include <string.h>

#include "session/unsaved.h"

bool room_is_open(const struct room *room)
{
	return room->workspace.fd >= 0;
}

static void describe_shape(const struct holder_call *call, struct buffer *out)
{
	struct holder_call shape = {
		.store = call->store, .image = "", .net = call->net, .spec = call->spec
	};
	struct wire wire = wire_writer(out);

	holder_wire_call(&wire, &shape);
}

bool room_suits(const struct room *room, const struct holder_call *call)
{
	AUTO_BUFFER struct buffer shape = { 0 };

	/* Stranded files can go nowhere else, and the call may be the one that makes them fit. */
	if (!instance_is_open(&room->instance) || room->workspace.superseded ||
	    !(call->join || room->stranded))
		return false;
	describe_shape(call, &shape);
	return call->join_any || buffer_equals(&shape, &room->shape);
}

static int open_sandbox(struct room *room, struct lease *claim, struct holder_call call,
                        struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct settings *settings = claim->settings;
	const char *label = arena_format(&arena, "session %s", claim->ledger.id.text);
	uint64_t *disk_bytes = &call.spec.limits.value[LIMIT_DISK];

	/* One who only visits the files has chosen no limit. */
	if (call.join_any && workspace_check_size(&claim->ledger, *disk_bytes, err) < 0)
		*disk_bytes = settings->ceilings.value[LIMIT_DISK];
	if (workspace_check_size(&claim->ledger, *disk_bytes, err) < 0)
		return -1;
	if (call.idle)
		room_make_way(settings, claim->name, true);
	describe_shape(&call, &room->shape);
	room->live = call.idle;

	const struct plan plan = { .spec = call.spec, .image.name = call.image, .net = call.net };
	if (instance_open(settings, &plan, label, &room->instance, err) < 0)
		return -1;
	return workspace_load(&room->workspace, &room->instance.sandbox, &claim->ledger,
	                      *disk_bytes, err);
}

int room_open(struct room *room, struct lease *claim, const struct holder_call *call,
              struct error *err)
{
	if (unsaved_deliver(&claim->ledger, claim->settings, err) == 0 &&
	    open_sandbox(room, claim, *call, err) == 0)
		return 0;
	/* Half a workspace must never be saved. */
	room_close(room);
	return -1;
}

/* A sandbox that has died counts as frozen, since nothing in it writes any more. */
static int freeze(struct room *room, bool frozen, struct error *err)
{
	struct instance *instance = &room->instance;
	int noticed =
		instance_is_open(instance) ? sandbox_freeze(&instance->sandbox, frozen, err) : 1;

	if (noticed != 0)
		memos_free(&room->workspace.memos);
	if (noticed >= 0)
		return 0;
	if (err->errnum != EPIPE && err->errnum != ECANCELED)
		return error_wrap(err, "stop the session's processes to save its files");
	instance_close(instance);
	return 0;
}

enum save_outcome room_save(struct room *room, struct lease *claim, const char *note, bool final,
                            struct error *err)
{
	enum save_outcome outcome = freeze(room, true, err) < 0
	                                    ? SAVE_STRANDED
	                                    : workspace_save(&room->workspace, claim, note, err);
	struct error ignored;

	room->stranded = outcome == SAVE_STRANDED;
	if (!final || room->stranded)
		freeze(room, false, &ignored);
	return outcome;
}

void room_close(struct room *room)
{
	workspace_close(&room->workspace);
	instance_destroy(&room->instance, room->live);
	buffer_free(&room->shape);
	*room = ROOM_NONE;
}

static int by_last_use(const void *a, const void *b)
{
	uint64_t first = ((const struct session_lock_note *)a)->used_us;
	uint64_t second = ((const struct session_lock_note *)b)->used_us;

	return (first > second) - (first < second);
}

void room_make_way(const struct settings *settings, const char *name, bool wait)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct session_lock_notes notes = { 0 };
	struct error ignored;
	size_t live = 1;

	session_lock_list(&arena, &settings->paths, &notes);
	for (size_t i = 0; i < notes.count; i++) {
		notes.items[i].live &= strcmp(notes.items[i].name, name) != 0;
		live += notes.items[i].live;
	}
	if (live > settings->sessions.max_cached)
		qsort(notes.items, notes.count, sizeof(*notes.items), by_last_use);
	for (size_t i = 0; i < notes.count && live > settings->sessions.max_cached; i++) {
		const struct session_lock_note *note = &notes.items[i];
		if (!note->live || !note->idle)
			continue;

		AUTO_CLOSE int fd = holder_ask(settings, note->name, HOLDER_EVICT, &ignored);
		if (fd >= 0 && wait)
			holder_await(take_fd(&fd), &ignored);
		live--;
	}
}

/* session_sandbox.c - the one sandbox that a monitor keeps. */
#include "session/session_sandbox.h"

#include <string.h>

#include "engine/live/session_hooks.h"
#include "session/reuse.h"
#include "session/unsaved.h"

bool session_sandbox_is_open(const struct session_sandbox *sandbox)
{
	return sandbox->workspace.fd >= 0;
}

static void describe_shape(const struct session_sandbox *sandbox, const struct monitor_call *call,
                           struct buffer *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct monitor_call shape = {
		.store = call->store, .image = "", .net = call->net, .spec = call->spec
	};
	struct wire wire = wire_writer(out);

	shape.spec.files = session_hooks_without(&arena, &call->spec.files, &sandbox->hooks);
	monitor_wire_call(&wire, &shape);
}

bool session_sandbox_suits_company(const struct session_sandbox *sandbox,
                                   const struct monitor_call *call)
{
	return sandbox->company == COMPANY_ANY || call->company == COMPANY_ANY ||
	       sandbox->company == call->company;
}

bool session_sandbox_matches(const struct session_sandbox *sandbox, const struct monitor_call *call)
{
	AUTO_BUFFER struct buffer shape = { 0 };

	/* Files that exist only here can go nowhere else, and the call may be the one that makes
	 * them fit. */
	if (!instance_is_open(&sandbox->instance) || sandbox->workspace.superseded ||
	    !(call->join || sandbox->in_memory || sandbox->is_reset) ||
	    !session_sandbox_suits_company(sandbox, call))
		return false;
	describe_shape(sandbox, call, &shape);
	if (sandbox->is_reset && !sandbox->in_memory)
		return call->must_exist || (!call->idle && buffer_equals(&shape, &sandbox->shape));
	return call->join_any || buffer_equals(&shape, &sandbox->shape);
}

/* At most: each file takes whole pages. */
static uint64_t size_on_disk(const struct history *history)
{
	const struct revision *newest = head_newest(&history->head);

	return newest ? newest->bytes + newest->files * (uint64_t)getpagesize() : 0;
}

static int open_sandbox(struct session_sandbox *sandbox, struct lease *lease,
                        struct monitor_call call, struct error *err)
{
	const struct settings *settings = lease->settings;
	uint64_t *disk_bytes = &call.spec.limits.value[LIMIT_DISK];

	if (call.must_exist && history_expect(&lease->history, err) < 0)
		return -1;
	/* Files must be in reach to be deleted. Nothing that writes gets the larger disk. */
	if (call.must_exist && size_on_disk(&lease->history) > *disk_bytes) {
		*disk_bytes = size_on_disk(&lease->history);
		call.idle = false;
		sandbox->single_use = true;
	}
	if (workspace_check_size(&lease->history, *disk_bytes, err) < 0)
		return -1;
	if (call.idle) {
		session_sandbox_evict(settings, lease->name, true);
		sandbox->hooks =
			session_hooks_add(&sandbox->arena, &settings->paths, &call.spec.files);
	}
	describe_shape(sandbox, &call, &sandbox->shape);
	sandbox->live = call.idle;

	const struct plan plan = { .spec = call.spec, .image.name = call.image, .net = call.net };
	if (instance_open(settings, &plan, SANDBOX_SESSION, &sandbox->instance, err) < 0)
		return -1;
	return workspace_load(&sandbox->workspace, &sandbox->instance.sandbox, &lease->history,
	                      *disk_bytes, err);
}

int session_sandbox_open(struct session_sandbox *sandbox, struct lease *lease,
                         const struct monitor_call *call, struct error *err)
{
	if (unsaved_deliver(&lease->history, lease->settings, err) == 0 &&
	    open_sandbox(sandbox, lease, *call, err) == 0)
		return 0;
	/* Half a workspace must never be saved. */
	session_sandbox_close(sandbox);
	return -1;
}

/* A sandbox that has died counts as frozen, since nothing in it writes any more. */
static int freeze(struct session_sandbox *sandbox, bool frozen, struct error *err)
{
	struct instance *instance = &sandbox->instance;
	int noticed =
		instance_is_open(instance) ? sandbox_freeze(&instance->sandbox, frozen, err) : 1;

	if (noticed != 0)
		stat_cache_free(&sandbox->workspace.cache);
	if (noticed >= 0)
		return 0;
	if (err->errnum != EPIPE && err->errnum != ECANCELED)
		return error_wrap(err, "stop the session's processes to save its files");
	instance_close(instance);
	return 0;
}

enum save_outcome session_sandbox_save(struct session_sandbox *sandbox, struct lease *lease,
                                       const char *note, bool final, struct error *err)
{
	if (change_watch_is_unchanged(&sandbox->watch) && !final && lease->held &&
	    !sandbox->workspace.superseded)
		return SAVE_DONE;
	sandbox->watch.armed = false;

	enum save_outcome outcome = freeze(sandbox, true, err) < 0
	                                    ? SAVE_IN_MEMORY
	                                    : workspace_save(&sandbox->workspace, lease, note, err);
	struct error ignored;

	sandbox->in_memory = outcome == SAVE_IN_MEMORY;
	if (outcome == SAVE_DONE && sandbox->live && !final)
		change_watch_arm(&sandbox->watch, sandbox->workspace.fd);
	if (!final || sandbox->in_memory)
		freeze(sandbox, false, &ignored);
	return outcome;
}

void session_sandbox_reset(struct session_sandbox *sandbox, const struct history *history)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &sandbox->shape);
	struct monitor_call call = { 0 };

	monitor_wire_call(&wire, &call);
	sandbox->is_reset = !sandbox->single_use && !sandbox->workspace.superseded &&
	                    size_on_disk(history) >= REUSE_MIN_BYTES &&
	                    reuse_reset(&sandbox->instance, &call.spec);
}

void session_sandbox_close(struct session_sandbox *sandbox)
{
	change_watch_close(&sandbox->watch);
	workspace_close(&sandbox->workspace);
	instance_destroy(&sandbox->instance, sandbox->live);
	buffer_free(&sandbox->shape);
	arena_free(&sandbox->arena);
	*sandbox = SESSION_SANDBOX_NONE;
}

static int by_last_use(const void *a, const void *b)
{
	uint64_t first = ((const struct record *)a)->changed_us;
	uint64_t second = ((const struct record *)b)->changed_us;

	return (first > second) - (first < second);
}

void session_sandbox_evict(const struct settings *settings, const char *name, bool wait)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct records others = { 0 };
	struct error ignored;
	size_t live = 1;

	monitor_list(&arena, &settings->paths, false, &others, &ignored);
	for (size_t i = 0; i < others.count; i++) {
		others.items[i].live &= strcmp(others.items[i].name, name) != 0;
		live += others.items[i].live;
	}
	if (live > settings->sessions.max_cached)
		qsort(others.items, others.count, sizeof(*others.items), by_last_use);
	for (size_t i = 0; i < others.count && live > settings->sessions.max_cached; i++) {
		const struct record *record = &others.items[i];
		const struct daemon monitor = monitor_daemon(&arena, &settings->paths, record->id);
		AUTO_LINK struct daemon_link link = LINK_NONE;

		if (!record->live || record->state != STATE_IDLE)
			continue;
		if (monitor_ask(&monitor, MONITOR_EVICT, &link, &ignored) == 0 && wait)
			monitor_await(settings, &link, &ignored);
		live--;
	}
}

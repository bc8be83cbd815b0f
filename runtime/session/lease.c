/* lease.c - the right to change a session, among all hosts that share its store. */
#include "session/lease.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "engine/monitor_client.h"

enum { RETAKE_WAIT_MS = 500 };

/* Locks are taken in the name of the seat, not of the process. Only one process has the seat, so
 * one that follows a crash need not wait for the locks of the last to expire. */
static int open_store(const struct settings *settings, const char *seat, struct store *out,
                      struct error *err)
{
	AUTO_BUFFER struct buffer owner = { 0 };
	struct stat runtime = { 0 };
	struct utsname host;
	char boot[64];

	file_peek(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	stat(settings->paths.runtime, &runtime);
	uname(&host);
	buffer_format(&owner, "%s %s %ju %ju %s", boot, host.nodename, (uintmax_t)runtime.st_dev,
	              (uintmax_t)runtime.st_ino, seat);
	return store_open(settings, sha256_of(owner.data, owner.size).text, out, err);
}

int lease_browse(const struct settings *settings, struct store *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	/* No session has a line break in its name. */
	return open_store(settings, arena_format(&arena, "\n%d %" PRIu64, getpid(), clock_now_us()),
	                  out, err);
}

static const char *lock_name(struct arena *arena, const char *kind, const struct lease *claim)
{
	return arena_format(arena, "%s/%s", kind, session_id(claim->name).text);
}

static int take_locks(struct lease *claim, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *queue = lock_name(&arena, "queue", claim);
	struct store *store = &claim->store;
	int behind = claim->queued ? 0 : store_is_locked(store, queue, err);

	if (behind < 0)
		return -1;

	int taken = behind ? 0 : store_try_lock(store, lock_name(&arena, "claim", claim), err);
	if (taken > 0 && claim->queued && store_unlock(store, queue, err) < 0)
		return -1;
	if (taken != 0 || claim->queued)
		return taken;

	int queued = store_try_lock(store, queue, err);
	claim->queued = queued > 0;
	return queued < 0 ? -1 : 0;
}

/* A server may take a moment to notice that the connection which held the lock has closed. */
static int retake_lock(struct lease *claim, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (store_lock(&claim->store, lock_name(&arena, "claim", claim), RETAKE_WAIT_MS, err) == 0)
		return 1;
	return err->kind == ERROR_BUSY ? 0 : -1;
}

static int take_by(struct lease *claim, int (*take)(struct lease *, struct error *),
                   struct error *err)
{
	if (claim->held)
		return 1;
	if (!claim->store.state && open_store(claim->settings, claim->name, &claim->store, err) < 0)
		return -1;

	int taken = take(claim, err);
	if (taken > 0 && history_open(&claim->store, &claim->settings->sessions, claim->name,
	                              claim->salvage, &claim->ledger, err) < 0)
		taken = -1;
	if (taken < 0)
		lease_drop(claim);
	claim->held = taken > 0;
	return taken;
}

int lease_try(struct lease *claim, struct error *err)
{
	return take_by(claim, take_locks, err);
}

int lease_retake(struct lease *claim, struct error *err)
{
	return take_by(claim, retake_lock, err);
}

static int try_seat(struct lease *claim, int request, struct error *err)
{
	const struct paths *paths = &claim->settings->paths;

	if (claim->seated)
		return 1;
	if (holder_dismiss(claim->settings, claim->name, request, err) < 0)
		return -1;
	claim->seat_fd = session_lock_take(paths, claim->name, err);
	claim->seated = claim->seat_fd >= 0;
	return claim->seated || err->kind == ERROR_BUSY ? claim->seated : -1;
}

int lease_seize(struct lease *claim, int request, struct error *err)
{
	uint64_t wait_ms = claim->settings->sessions.wait_timeout_ms;
	uint64_t deadline_us = clock_now_us() + wait_ms * 1000;

	for (;; usleep(CLAIM_RETRY_MS * 1000)) {
		int taken = try_seat(claim, request, err);
		if (taken > 0)
			taken = lease_try(claim, err);
		if (taken != 0)
			return taken < 0 ? -1 : 0;
		if (clock_now_us() >= deadline_us)
			return error_set(
				err, ERROR_BUSY,
				"its turn did not come within %s; raise [sessions] wait_timeout",
				units_format(UNIT_MS, wait_ms).text);
	}
}

bool lease_tend(struct lease *claim)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error ignored;

	if (!claim->held)
		return false;

	int wanted = store_tend(&claim->store, &ignored);
	if (wanted == 0)
		wanted =
			store_is_locked(&claim->store, lock_name(&arena, "queue", claim), &ignored);
	if (wanted < 0)
		lease_drop(claim);
	return wanted > 0;
}

void lease_drop(struct lease *claim)
{
	history_close(&claim->ledger);
	store_close(&claim->store);
	claim->queued = claim->held = false;
}

void lease_close(struct lease *claim)
{
	lease_drop(claim);
	if (claim->seated)
		session_lock_leave(&claim->settings->paths, claim->name, claim->seat_fd);
	claim->seated = false;
}

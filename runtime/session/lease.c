/* lease.c - the right to change a session, among all hosts that share its store. */
#include "session/lease.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "engine/monitor_client.h"

enum { RETAKE_WAIT_MS = 500 };

/* A store's locks belong to the session on this host, not to a process. The daemon lock admits one
 * process at a time, so one that follows a crash need not wait for the old locks to expire. */
static int open_store(const struct settings *settings, const char *name, struct store *out,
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
	              (uintmax_t)runtime.st_ino, name);
	return store_open(settings, sha256_of(owner.data, owner.size).text, out, err);
}

int lease_browse(const struct settings *settings, struct store *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	/* No session has a line break in its name. */
	return open_store(settings, arena_format(&arena, "\n%d %" PRIu64, getpid(), clock_now_us()),
	                  out, err);
}

static const char *lock_name(struct arena *arena, const char *kind, const struct lease *lease)
{
	return arena_format(arena, "%s/%s", kind, session_id(lease->name).text);
}

static int take_locks(struct lease *lease, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *queue = lock_name(&arena, "queue", lease);
	struct store *store = &lease->store;
	int behind = lease->queued ? 0 : store_is_locked(store, queue, err);

	if (behind < 0)
		return -1;

	int taken = behind ? 0 : store_try_lock(store, lock_name(&arena, "claim", lease), err);
	if (taken > 0 && lease->queued && store_unlock(store, queue, err) < 0)
		return -1;
	if (taken != 0 || lease->queued)
		return taken;

	int queued = store_try_lock(store, queue, err);
	lease->queued = queued > 0;
	return queued < 0 ? -1 : 0;
}

/* A server may take a moment to notice that the connection which held the lock has closed. */
static int retake_lock(struct lease *lease, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (store_lock(&lease->store, lock_name(&arena, "claim", lease), RETAKE_WAIT_MS, err) == 0)
		return 1;
	return err->kind == ERROR_BUSY ? 0 : -1;
}

static int take_by(struct lease *lease, int (*take)(struct lease *, struct error *),
                   struct error *err)
{
	if (lease->held)
		return 1;
	if (!lease->store.state && open_store(lease->settings, lease->name, &lease->store, err) < 0)
		return -1;

	int taken = take(lease, err);
	if (taken > 0 && history_open(&lease->store, &lease->settings->sessions, lease->name,
	                              lease->salvage, &lease->history, err) < 0)
		taken = -1;
	if (taken < 0)
		lease_drop(lease);
	lease->held = taken > 0;
	return taken;
}

int lease_try(struct lease *lease, struct error *err)
{
	return take_by(lease, take_locks, err);
}

int lease_retake(struct lease *lease, struct error *err)
{
	return take_by(lease, retake_lock, err);
}

static struct daemon daemon_of(struct arena *arena, const struct lease *lease)
{
	return monitor_daemon(arena, &lease->settings->paths, session_id(lease->name).text);
}

static int try_daemon_lock(struct lease *lease, int request, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct daemon daemon = daemon_of(&arena, lease);

	if (lease->locked)
		return 1;
	if (monitor_dismiss(lease->settings, daemon.name, request, err) < 0)
		return -1;
	lease->lock_fd = daemon_lock(&daemon, err);
	lease->locked = lease->lock_fd >= 0;
	return lease->locked || err->kind == ERROR_BUSY ? lease->locked : -1;
}

int lease_acquire(struct lease *lease, int request, struct error *err)
{
	uint64_t wait_ms = lease->settings->sessions.wait_timeout_ms;
	uint64_t deadline_us = clock_now_us() + wait_ms * 1000;

	for (;; usleep(LEASE_RETRY_MS * 1000)) {
		int taken = try_daemon_lock(lease, request, err);
		if (taken > 0)
			taken = lease_try(lease, err);
		if (taken != 0)
			return taken < 0 ? -1 : 0;
		if (clock_now_us() >= deadline_us)
			return error_set(
				err, ERROR_BUSY,
				"its turn did not come within %s; raise [sessions] wait_timeout",
				units_format(UNIT_MS, wait_ms).text);
	}
}

bool lease_renew(struct lease *lease)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error ignored;

	if (!lease->held)
		return false;

	int wanted = store_tend(&lease->store, &ignored);
	if (wanted == 0)
		wanted =
			store_is_locked(&lease->store, lock_name(&arena, "queue", lease), &ignored);
	if (wanted < 0)
		lease_drop(lease);
	return wanted > 0;
}

void lease_drop(struct lease *lease)
{
	history_close(&lease->history);
	store_close(&lease->store);
	lease->queued = lease->held = false;
}

void lease_close(struct lease *lease)
{
	AUTO_ARENA struct arena arena = { 0 };

	lease_drop(lease);
	if (lease->locked) {
		const struct daemon daemon = daemon_of(&arena, lease);
		daemon_remove(&daemon, lease->lock_fd);
		close(lease->lock_fd);
	}
	lease->locked = false;
}

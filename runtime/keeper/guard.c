/* guard.c - polling the host's memory once, on behalf of all jails that are idle. */
#include "keeper/guard.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/file.h"

enum { MAX_WAIT_US = 100000 };

int guard_open(struct keeper *keeper, struct error *err)
{
	keeper->guard.meminfo_fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
	return keeper->guard.meminfo_fd < 0 ? error_errno(err, "open /proc/meminfo") : 0;
}

static int read_host_memory(int meminfo_fd, struct host_memory *out)
{
	enum { SHARED, ANON, SLAB, TABLES, SWAP_FREE, AVAILABLE, COUNT };
	static const char *const keys[COUNT] = { "Shmem:",      "AnonPages:", "SUnreclaim:",
		                                 "PageTables:", "SwapFree:",  "MemAvailable:" };
	uint64_t kib[COUNT];
	char text[4096] = "";

	if (pread(meminfo_fd, text, sizeof(text) - 1, 0) < 0)
		return -1;
	for (int i = 0; i < COUNT; i++)
		if (file_field(text, keys[i], &kib[i]) < 0)
			return -1;
	out->committed_bytes =
		(int64_t)(kib[SHARED] + kib[ANON] + kib[SLAB] + kib[TABLES] - kib[SWAP_FREE]) *
		1024;
	out->available_bytes = (int64_t)kib[AVAILABLE] * 1024;
	return 0;
}

/* Pipes and sockets show only in what is available. A fall earns no credit, since it may be
 * another's. If the host cannot be read, every sandbox must look for itself. */
static int64_t read_rise(struct guard *guard)
{
	const struct host_memory before = guard->last;

	if (read_host_memory(guard->meminfo_fd, &guard->last) < 0)
		return INT64_MAX / 2;
	return MAX(0, MAX(guard->last.committed_bytes - before.committed_bytes,
	                  before.available_bytes - guard->last.available_bytes));
}

/* Returns how long the jail may go unwatched. */
static uint64_t guard_jail(struct keeper *keeper, struct jail_entry *jail, int64_t rise_bytes)
{
	_Atomic int64_t *entry = &keeper->shared_usage->allowed_rise_bytes[jail->order.slot];
	int64_t allowed = *entry;
	struct error ignored;

	if (allowed > 0 && atomic_compare_exchange_strong(entry, &allowed, -allowed)) {
		jail->risen_bytes = 0;
	} else if (allowed < 0 && (jail->risen_bytes += rise_bytes) > -allowed) {
		*entry = 0;
		channel_send(jail->process.link_fd, SETUP_STIR, NULL, 0, &ignored);
	}
	uint64_t rest_bytes = (uint64_t)llabs(allowed) * (HEADROOM_PER_RISE - 1);
	return allowed ? rest_bytes / FILL_BYTES_PER_US : NEVER;
}

uint64_t guard_tick(struct keeper *keeper, uint64_t now_us)
{
	struct guard *guard = &keeper->guard;
	uint64_t wait_us = MAX_WAIT_US;

	if (!keeper->was_busy)
		return NEVER;
	if (now_us < guard->due_us)
		return guard->due_us;

	int64_t rise_bytes = read_rise(guard);
	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next) {
		uint64_t jail_us = guard_jail(keeper, jail, rise_bytes);
		wait_us = MIN(wait_us, jail_us);
	}
	return guard->due_us = now_us + wait_us;
}

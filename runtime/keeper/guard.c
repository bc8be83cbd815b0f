/* guard.c - watching the host's memory for the jails that doze. */
#include "keeper/guard.h"

#include <fcntl.h>
#include <sys/param.h>

enum { MAX_WAIT_US = 100000 };

int guard_open(struct keeper *keeper, struct error *err)
{
	keeper->guard.meminfo_fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
	return keeper->guard.meminfo_fd < 0 ? error_errno(err, "open /proc/meminfo") : 0;
}

/* Pipes and sockets show only in what is available, and a jail must also see the files that are
 * mapped, or it would take them for a peak. A fall earns no credit, since it may be another's. */
static int64_t read_rise(struct guard *guard)
{
	struct gauge before = guard->gauge;

	gauge_read(guard->meminfo_fd, &guard->gauge);
	int64_t rise = MAX(guard->gauge.committed_bytes - before.committed_bytes,
	                   before.available_bytes - guard->gauge.available_bytes);
	rise = MAX(rise, guard->gauge.mapped_bytes - before.mapped_bytes);
	return MAX(rise, 0);
}

/* Returns how long the box may go unwatched. */
static uint64_t guard_box(struct keeper *keeper, struct box *box, int64_t rise_bytes)
{
	_Atomic int64_t *entry = &keeper->ledger->allowed_rise_bytes[box->order.slot];
	int64_t allowed = *entry;
	struct error ignored;

	if (allowed > 0 && atomic_compare_exchange_strong(entry, &allowed, -allowed)) {
		box->risen_bytes = 0;
	} else if (allowed < 0 && (box->risen_bytes += rise_bytes) > -allowed) {
		*entry = 0;
		channel_send(box->jail.link_fd, SETUP_STIR, NULL, 0, &ignored);
	}
	uint64_t rest_bytes = (uint64_t)llabs(allowed) * (LEDGER_ROOM_PER_RISE - 1);
	return allowed ? rest_bytes / GAUGE_FILL_BYTES_PER_US : NEVER;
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
	for (struct box *box = keeper->boxes; box; box = box->next) {
		uint64_t box_us = guard_box(keeper, box, rise_bytes);
		wait_us = MIN(wait_us, box_us);
	}
	return guard->due_us = now_us + wait_us;
}

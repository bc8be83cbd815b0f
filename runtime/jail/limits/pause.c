/* pause.c - pausing all of the sandbox's processes: for a caller, the CPU quota or a disk walk. */
#include "jail/limits/pause.h"

#include <sys/param.h>

#include "base/channel.h"
#include "base/clock.h"
#include "contract/protocol.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"

/* The kernel spaces a cgroup's events 10 ms apart, so its state is polled. */
enum { FREEZE_US = 10000000, FREEZER_POLL_US = 1000 };

static bool is_awaited(const struct jail *jail)
{
	for (const struct caller *caller = jail->callers; caller; caller = caller->next)
		if (caller->freeze_deadline_us)
			return true;
	return false;
}

static bool is_wanted(const struct jail *jail)
{
	bool wanted = jail->quota.pauses || jail->disk.pauses;

	for (const struct caller *caller = jail->callers; caller; caller = caller->next)
		wanted |= caller->freezes;
	return wanted && jail_is_occupied(jail);
}

static void apply(struct jail *jail)
{
	struct pause *pause = &jail->pause;
	struct pause_order order = { .paused = pause->paused = is_wanted(jail) };

	if (jail->cgroup_fd >= 0) {
		cgroup_write(jail, jail->cgroup_fd, "cgroup.freeze", order.paused);
		return;
	}
	if (order.paused && is_awaited(jail))
		order.serial = ++pause->serial;
	init_order(jail, ORDER_PAUSE, &order, sizeof(order));
}

static void answer(const struct jail *jail, struct caller *caller)
{
	struct error ignored;

	caller->freeze_deadline_us = 0;
	channel_send(caller->fd, ANSWER, &jail->noticed, sizeof(jail->noticed), &ignored);
}

void pause_request(struct jail *jail, struct caller *caller, bool frozen)
{
	caller->freezes = frozen;
	caller->freeze_deadline_us = frozen ? clock_now_us() + FREEZE_US : 0;
	if (is_wanted(jail) || jail->pause.paused)
		apply(jail);
	if (!frozen)
		answer(jail, caller);
}

static bool is_still(struct jail *jail)
{
	if (!jail->pause.paused)
		return true; /* nothing is running */
	if (jail->cgroup_fd >= 0)
		return cgroup_read(jail, jail->cgroup_fd, "cgroup.events", "frozen ");
	return jail->pause.confirmed_serial == jail->pause.serial;
}

static void refuse(struct caller *caller)
{
	struct error err;

	error_set(&err, ERROR_BUSY,
	          "the sandbox could not be paused within %d s, since a process is stuck in the "
	          "kernel; end that process, or try again",
	          FREEZE_US / 1000000);
	channel_send_error(caller->fd, &err);
	caller->freezes = false;
	caller->freeze_deadline_us = 0;
}

uint64_t pause_tick(struct jail *jail, uint64_t now_us)
{
	uint64_t due_us = NEVER;

	for (struct caller *caller = jail->callers; caller; caller = caller->next)
		if (caller->freeze_deadline_us && now_us >= caller->freeze_deadline_us)
			refuse(caller);
	if (is_wanted(jail) != jail->pause.paused)
		apply(jail);
	bool still = is_awaited(jail) && is_still(jail) && !jail->failed;
	for (struct caller *caller = jail->callers; caller; caller = caller->next)
		if (caller->freeze_deadline_us && still)
			answer(jail, caller);
		else if (caller->freeze_deadline_us)
			due_us = MIN(due_us, jail->cgroup_fd >= 0 ? now_us + FREEZER_POLL_US
			                                          : caller->freeze_deadline_us);
	return due_us;
}

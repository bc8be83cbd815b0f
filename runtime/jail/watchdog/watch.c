/* watch.c - when to look at the sandbox's memory and disk, and what to do about them.
 *
 * A reading costs in proportion to what it finds, so readings are spaced by their cost. Between
 * them come glances at a cheap gauge, as often as the room left could be filled; a gauge that has
 * risen by more than that room brings the next reading forward. A sandbox whose memory is steady
 * leaves the glances to the keeper, and dozes. */
#include "jail/watchdog/watch.h"

#include <sys/param.h>

#include "base/clock.h"
#include "jail/limits/upper.h"
#include "jail/task.h"
#include "jail/watchdog/memory.h"

enum {
	RISING_GLANCE_US = 2000,
	MIN_GLANCE_US = 15000,
	MAX_GLANCE_US = 100000,
	FIRST_READING_US = 20000,
	READING_US = 150000,
	SPARE_READING_US = 2000000,
	COSTS_BETWEEN_READINGS = 300,
	DOZE_US = 2000000,
	MIN_DOZING_ROOM_BYTES = 192 << 20,
};

/* The user-wide cap, where no cgroup holds it. It is the largest sandbox that must give way. */
static uint64_t pool_room(const struct jail *jail, bool *must_give_way)
{
	const struct ledger *ledger = jail->ledger;
	uint64_t cap = ledger->memory_cap_bytes, own = ledger->memory_bytes[jail->order.slot];
	uint64_t total = 0, largest = 0;

	*must_give_way = false;
	if (!cap)
		return LIMIT_NONE;
	for (uint32_t i = 0; i < MIN(ledger->slot_count, LEDGER_SLOTS); i++) {
		total += ledger->memory_bytes[i];
		largest = MAX(largest, ledger->memory_bytes[i]);
	}
	*must_give_way = total > cap && own >= largest;
	return less(cap, total);
}

static uint64_t room(const struct jail *jail)
{
	bool must_give_way;
	uint64_t in_pool = pool_room(jail, &must_give_way);

	return MIN(less(jail_limit(jail, LIMIT_MEMORY), jail->watch.memory_bytes), in_pool);
}

static void end_largest(struct jail *jail)
{
	struct task *largest = NULL;

	for (struct task *task = jail->tasks; task; task = task->next)
		if (task_is_alive(task) && (!largest || task->memory_bytes > largest->memory_bytes))
			largest = task;
	if (largest)
		task_end(jail, largest, STATUS_MEMORY);
}

void watch_read(struct jail *jail)
{
	struct watch *watch = &jail->watch;
	bool must_give_way;

	watch->gauge_at_reading = memory_gauge(jail);
	uint64_t bytes = memory_read(jail);
	for (struct task *task = jail->tasks; task; task = task->next) {
		uint64_t own = jail->tasks->next ? task->memory_bytes : bytes;
		task->result.peak_memory_bytes = MAX(task->result.peak_memory_bytes, own);
		if (task->state == TASK_ENDING)
			bytes = less(bytes, own); /* no second task must pay for it */
	}
	watch->memory_bytes = bytes;
	jail->ledger->memory_bytes[jail->order.slot] = bytes + memory_disk_bytes(jail);
	pool_room(jail, &must_give_way);
	if (bytes > jail_limit(jail, LIMIT_MEMORY) || must_give_way)
		end_largest(jail);
}

/* Returns what the reading cost. */
static uint64_t read_and_schedule(struct jail *jail, uint64_t now_us)
{
	struct watch *watch = &jail->watch;
	const struct task *newest = jail->tasks;
	uint64_t start_cpu_us = clock_cpu_us();

	watch_read(jail);
	uint64_t cost_us = clock_cpu_us() - start_cpu_us;
	uint64_t age_us =
		now_us - (newest->state == TASK_AHEAD ? newest->made_us : newest->started_us);
	uint64_t period_us =
		MIN(age_us, newest->state == TASK_AHEAD ? SPARE_READING_US : READING_US);

	watch->reading_allowed_us = now_us + 3 * cost_us;
	watch->reading_due_us = now_us + MAX(period_us, COSTS_BETWEEN_READINGS * cost_us);
	watch->reading_due_us = MIN(watch->reading_due_us,
	                            MAX(watch->buffers.due_us, now_us + period_us) + 100 * cost_us);
	return cost_us;
}

static void watch_disk(struct jail *jail, uint64_t now_us)
{
	uint64_t bytes = memory_disk_bytes(jail);
	bool over = upper_is_over(jail, now_us);

	for (struct task *task = jail->tasks; task; task = task->next) {
		task->disk_peak_bytes = MAX(task->disk_peak_bytes, bytes);
		if (over)
			task_end(jail, task, STATUS_DISK);
	}
}

static void schedule_glance(struct jail *jail, uint64_t now_us, uint64_t room_bytes, bool rising)
{
	uint64_t wait_us = MAX(room_bytes / GAUGE_FILL_BYTES_PER_US,
	                       rising ? RISING_GLANCE_US : MIN_GLANCE_US);
	bool waiting = jail->tasks->state == TASK_AHEAD;

	wait_us = MIN(waiting ? NEVER : wait_us,
	              jail->upper.fd < 0 ? MAX_GLANCE_US : 2 * MIN_GLANCE_US);
	jail->watch.glance_due_us = MIN(now_us + wait_us, jail->watch.reading_due_us);
}

static _Atomic int64_t *allowed_rise(const struct jail *jail)
{
	return &jail->ledger->allowed_rise_bytes[jail->order.slot];
}

/* Asks the keeper to stand guard, and returns whether it does. It cannot see a root on a host disk
 * grow. */
static bool may_doze(struct jail *jail, uint64_t bytes_before)
{
	uint64_t room_bytes = MIN(room(jail), INT64_MAX);
	bool steady = jail->watch.memory_bytes <= bytes_before + MIB(1) && jail->upper.fd < 0 &&
	              jail->tasks->state != TASK_AHEAD && room_bytes >= MIN_DOZING_ROOM_BYTES;

	if (steady && *allowed_rise(jail) < 0)
		return true;
	*allowed_rise(jail) = steady ? (int64_t)(room_bytes / LEDGER_ROOM_PER_RISE) : 0;
	return false;
}

void watch_stir(struct jail *jail)
{
	jail->watch.glance_due_us = jail->watch.reading_due_us = jail->watch.reading_allowed_us = 0;
}

void watch_wake(struct jail *jail, uint64_t now_us)
{
	*allowed_rise(jail) = 0;
	jail->watch.reading_due_us = now_us + FIRST_READING_US;
	schedule_glance(jail, now_us, room(jail), true);
}

uint64_t watch_tick(struct jail *jail, uint64_t now_us)
{
	struct watch *watch = &jail->watch;
	bool occupied = false;

	for (const struct task *task = jail->tasks; task; task = task->next)
		occupied |= task->launched;
	if (!occupied) {
		jail->ledger->memory_bytes[jail->order.slot] = watch->memory_bytes = 0;
		*allowed_rise(jail) = 0;
		return NEVER;
	}
	if (now_us < watch->glance_due_us)
		return watch->glance_due_us;

	watch_disk(jail, now_us);
	int64_t gauge = memory_gauge(jail);
	bool rising = gauge - watch->gauge_at_glance > (int64_t)MIB(1);
	watch->gauge_at_glance = gauge;
	/* What the rest of the host frees must not hide what the sandbox takes afterwards. */
	watch->gauge_at_reading = MIN(watch->gauge_at_reading, gauge);
	bool suspect = (uint64_t)(gauge - watch->gauge_at_reading) > room(jail);
	if (now_us >= (suspect ? watch->reading_allowed_us : watch->reading_due_us)) {
		uint64_t bytes_before = watch->memory_bytes;
		uint64_t cost_us = read_and_schedule(jail, now_us);
		if (may_doze(jail, bytes_before))
			return watch->glance_due_us = watch->reading_due_us =
			               now_us + MAX(DOZE_US, 2 * COSTS_BETWEEN_READINGS * cost_us);
	}

	uint64_t risen = (uint64_t)MAX(gauge - watch->gauge_at_reading, 0);
	schedule_glance(jail, now_us, less(room(jail), risen), rising);
	return watch->glance_due_us;
}

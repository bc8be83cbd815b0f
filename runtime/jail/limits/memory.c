/* memory.c - holding the sandbox to its memory limit, and to the user-wide cap. */
#include "jail/limits/memory.h"

#include <sys/param.h>

#include "base/clock.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/disk.h"
#include "jail/setup/proc_sizes.h"
#include "jail/task.h"

enum {
	FIRST_TICK_US = 10000,
	MIN_TICK_US = 2000,
	MAX_TICK_US = 100000,
	DOZING_TICK_US = 2000000,
	MIN_DOZING_HEADROOM_BYTES = 192 << 20,
	KILL_ROUNDS_IN_A_SECOND = 9,
};

/* What the user-wide cap leaves this sandbox, where no cgroup holds that cap. Once it is passed,
 * the largest sandbox must give way. */
static uint64_t pool_share(const struct jail *jail, bool *must_give_way)
{
	const struct shared_usage *shared_usage = jail->shared_usage;
	uint64_t cap = shared_usage->memory_cap_bytes,
		 own = shared_usage->memory_bytes[jail->order.slot];
	uint64_t total = 0, largest = 0;

	*must_give_way = false;
	if (!cap)
		return LIMIT_NONE;
	for (uint32_t i = 0; i < MIN(shared_usage->slot_count, SHARED_USAGE_SLOTS); i++) {
		total += shared_usage->memory_bytes[i];
		largest = MAX(largest, shared_usage->memory_bytes[i]);
	}
	*must_give_way = total > cap && own >= largest;
	return MAX(less(cap, less(total, jail->memory.bytes)), 1);
}

static uint64_t headroom_bytes(const struct jail *jail)
{
	return less(jail->memory.ceiling_bytes ?: jail_limit(jail, LIMIT_MEMORY),
	            jail->memory.bytes);
}

static struct task *largest_task(const struct jail *jail)
{
	struct task *largest = NULL;

	for (struct task *task = jail->tasks; task; task = task->next) {
		/* No second task must pay for memory that is about to be freed. */
		if (task->state == TASK_ENDING && task->kill_rounds < KILL_ROUNDS_IN_A_SECOND)
			return NULL;
		if (task_is_alive(task) && (!largest || task->memory_bytes > largest->memory_bytes))
			largest = task;
	}
	return largest;
}

static void end_largest(struct jail *jail, uint64_t ceiling_bytes)
{
	struct task *task = largest_task(jail);

	if (!task || jail->memory.awaits_victim)
		return;
	jail->memory.awaits_victim = jail->spec->memory_ends_process;
	if (jail->memory.awaits_victim)
		init_order(jail, ORDER_VICTIM, &ceiling_bytes, sizeof(ceiling_bytes));
	else
		task_end(jail, task, STATUS_MEMORY);
}

void memory_hear_victim(struct jail *jail, const struct victim *victim)
{
	struct task *task = task_find(jail, victim->task);

	jail->memory.awaits_victim = false;
	if (task && victim->is_main) {
		task_end(jail, task, STATUS_MEMORY);
	} else if (victim->pid) {
		notices_add(task && task->caller ? &task->result.notices : &jail->notices,
		            NOTICE_PROCESS_ENDED, LIMIT_MEMORY,
		            "`%s` (pid %d) was ended by the memory limit", victim->name,
		            victim->pid);
		/* Or the user-wide cap would claim another for the memory that is free now. */
		jail->shared_usage->memory_bytes[jail->order.slot] = jail->memory.bytes = 0;
	}
}

static void enforce(struct jail *jail, bool over_limit)
{
	struct memory_watch *memory = &jail->memory;
	bool must_give_way;

	jail->shared_usage->memory_bytes[jail->order.slot] = memory->bytes + disk_tmpfs_bytes(jail);
	proc_sizes_refresh(jail, clock_now_us());
	uint64_t limit = jail_limit(jail, LIMIT_MEMORY), told = memory->ceiling_bytes ?: limit;
	uint64_t ceiling = MIN(pool_share(jail, &must_give_way), limit);

	if (over_limit || must_give_way)
		end_largest(jail, ceiling);
	if (MAX(ceiling, told) - MIN(ceiling, told) > (ceiling == limit ? 0 : MIB(1) / 4)) {
		memory->ceiling_bytes = ceiling;
		init_order(jail, ORDER_CEILING, &ceiling, sizeof(ceiling));
	}
}

/* Returns whether the sandbox is over its limit. */
static bool read_cgroup(struct jail *jail)
{
	uint64_t bytes = jail->memory.bytes = cgroup_memory(jail, jail->cgroup_fd);

	for (struct task *task = jail->tasks; task; task = task->next) {
		task->memory_bytes =
			jail->tasks->next ? cgroup_memory(jail, task->cgroup_fd) : bytes;
		task->result.peak_memory_bytes =
			MAX(task->result.peak_memory_bytes, task->memory_bytes);
	}
	return bytes > jail_limit(jail, LIMIT_MEMORY);
}

static _Atomic int64_t *allowed_rise(const struct jail *jail)
{
	return &jail->shared_usage->allowed_rise_bytes[jail->order.slot];
}

static void set_dozing(struct jail *jail, bool dozing)
{
	if (jail->memory.dozing == dozing)
		return;
	jail->memory.dozing = dozing;
	jail->memory.due_us = 0;
	init_order(jail, ORDER_DOZE, &dozing, sizeof(dozing));
}

/* An idle sandbox asks the keeper to watch the host's memory for it, and dozes once it does. */
static void doze_if_idle(struct jail *jail, bool idle)
{
	uint64_t headroom = MIN(headroom_bytes(jail), INT64_MAX);
	bool may_doze = idle && headroom >= MIN_DOZING_HEADROOM_BYTES;
	bool guarded = may_doze && *allowed_rise(jail) < 0;

	if (!guarded)
		*allowed_rise(jail) = may_doze ? (int64_t)(headroom / HEADROOM_PER_RISE) : 0;
	set_dozing(jail, guarded);
}

static void end_hoarder(struct jail *jail, const struct reading *reading)
{
	static const char *const names[HOARD_COUNT] = {
		[HOARD_IN_FLIGHT] = "descriptors in flight on sockets",
		[HOARD_EPOLL_ITEMS] = "epoll watches",
		[HOARD_PIPE_BYTES] = "full pipes",
	};
	struct task *task = task_find(jail, reading->hoarder);

	if (!task || !task_is_alive(task))
		return;
	notices_add(&jail->notices, NOTICE_PROCESS_ENDED, NOTICE_NO_LIMIT,
	            "`%s` was ended for holding so many %s that the user's other programs could "
	            "have none; keep fewer at a time",
	            task->name, names[reading->hoard]);
	task_end(jail, task, STATUS_MEMORY);
}

void memory_hear_reading(struct jail *jail, const struct reading *reading)
{
	if (reading->hoard)
		end_hoarder(jail, reading);
	if (!jail_is_occupied(jail)) {
		jail->memory.bytes = 0;
		return;
	}
	if (jail_has(jail, CONTROLLER_MEMORY)) {
		enforce(jail, read_cgroup(jail));
	} else {
		jail->memory.bytes = reading->memory_bytes;
		enforce(jail,
		        reading->over && reading->memory_bytes > jail_limit(jail, LIMIT_MEMORY));
	}
	doze_if_idle(jail, reading->idle);
}

void memory_stir(struct jail *jail)
{
	set_dozing(jail, false);
}

static uint64_t cgroup_interval_us(const struct jail *jail, uint64_t now_us)
{
	uint64_t age_us = now_us - MAX(jail->tasks->made_us, jail->tasks->started_us);
	uint64_t wait_us = MAX(headroom_bytes(jail) / FILL_BYTES_PER_US, MIN_TICK_US);

	return MIN(wait_us, MIN(MAX(age_us, FIRST_TICK_US), MAX_TICK_US));
}

void memory_wake(struct jail *jail, uint64_t now_us)
{
	*allowed_rise(jail) = 0;
	jail->memory.dozing = false;
	jail->memory.due_us =
		jail_has(jail, CONTROLLER_MEMORY) ? now_us + cgroup_interval_us(jail, now_us) : 0;
}

uint64_t memory_tick(struct jail *jail, uint64_t now_us)
{
	struct memory_watch *memory = &jail->memory;
	bool has_cgroup = jail_has(jail, CONTROLLER_MEMORY);

	if (!jail_is_occupied(jail)) {
		jail->shared_usage->memory_bytes[jail->order.slot] = memory->bytes = 0;
		*allowed_rise(jail) = 0;
		return NEVER;
	}
	if (!has_cgroup && !jail->shared_usage->memory_cap_bytes)
		return NEVER;
	if (now_us < memory->due_us)
		return memory->due_us;
	enforce(jail, has_cgroup && read_cgroup(jail));
	if (memory->dozing || jail->tasks->state == TASK_AHEAD)
		return memory->due_us = now_us + DOZING_TICK_US;
	return memory->due_us =
	               now_us + (has_cgroup ? cgroup_interval_us(jail, now_us) : MAX_TICK_US);
}

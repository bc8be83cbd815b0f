/* cpu.c - CPU time, and the weight and the quota where no cgroup holds them. */
#include "jail/limits/cpu.h"

#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/pause.h"
#include "jail/task.h"
#include "jail/watchdog/proc_scan.h"

/* Nobody may go below nice 0, so that stands for this weight. Weights only compare sandboxes. */
enum { SHARES_AT_NICE_0 = 2048 };

enum { MIN_SLICE_US = 25000, MAX_SLICE_US = 100000 };
enum { MIN_TICK_US = 5000, MAX_TICK_US = 100000, MAX_STOLEN_US = 1000000 };

uint64_t cpu_shares(const struct jail *jail)
{
	uint64_t shares = jail_limit(jail, LIMIT_CPU_SHARES);

	return shares == LIMIT_NONE || jail_has(jail, CONTROLLER_CPU)
	               ? shares
	               : MIN(shares, SHARES_AT_NICE_0);
}

int cpu_nice(const struct jail *jail)
{
	int nice = 0;

	if (jail_has(jail, CONTROLLER_CPU))
		return 0;
	/* Each step takes a fifth off; 9/10 rounds to the nearest. */
	for (uint64_t weight = SHARES_AT_NICE_0; weight * 9 / 10 > cpu_shares(jail) && nice < 19;
	     weight = weight * 4 / 5)
		nice++;
	return nice;
}

static uint64_t read_by_census(const struct jail *jail, const struct task *task)
{
	uint64_t living = 0, waited = task->reaped_cpu_us;

	for (size_t i = 0; i < jail->census.count; i++) {
		const struct member *member = &jail->census.members[i];
		if (member->task != task)
			continue;
		living += member->cpu_us;
		waited += member->children_cpu_us;
	}
	/* The kernel forgets the time of a child whose parent ignores SIGCHLD. */
	return living + MAX(waited, task->vanished_cpu_us);
}

static uint64_t total_used(const struct jail *jail)
{
	uint64_t total = jail->ration.retired_us;

	for (const struct task *task = jail->tasks; task; task = task->next)
		total += task->result.cpu_us;
	return total;
}

uint64_t cpu_read(struct jail *jail)
{
	if (jail->cgroup_fd < 0)
		proc_scan_refresh(jail);
	for (struct task *task = jail->tasks; task; task = task->next) {
		uint64_t used = jail->cgroup_fd < 0
		                        ? read_by_census(jail, task)
		                        : cgroup_read(task->cgroup_fd, "cpu.stat", "usage_usec ");
		task->result.cpu_us = MAX(task->result.cpu_us, used);
	}
	return total_used(jail);
}

/* Short slices keep a short program to its quota, and long ones are cheap. */
static uint64_t slice_us(const struct jail *jail, uint64_t now_us)
{
	uint64_t age_us = less(now_us, MAX(jail->tasks->made_us, jail->tasks->started_us));

	return MIN(MAX(age_us / 16, MIN_SLICE_US), MAX_SLICE_US);
}

/* A quota is a clock that use moves on, and its users wait for the real one to catch up. */
static uint64_t pay(_Atomic uint64_t *paid_until_us, uint64_t used_us, uint64_t millicores,
                    uint64_t earliest_us)
{
	uint64_t before = *paid_until_us, after;

	if (!limit_in_force(millicores))
		return 0;
	do
		after = MAX(before, earliest_us) + used_us * 1000 / millicores;
	while (!atomic_compare_exchange_weak(paid_until_us, &before, after));
	return after;
}

static uint64_t own_quota(const struct jail *jail)
{
	return jail_has(jail, CONTROLLER_CPU) ? LIMIT_NONE : jail_limit(jail, LIMIT_CPUS);
}

/* Returns the time until which the sandbox is in debt. */
static uint64_t charge(struct jail *jail, uint64_t now_us)
{
	struct ration *ration = &jail->ration;
	uint64_t used_us = less(total_used(jail), ration->charged_us);
	uint64_t earliest_us = less(now_us, 2 * slice_us(jail, now_us));
	uint64_t own = pay(&ration->paid_until_us, used_us, own_quota(jail), earliest_us);
	uint64_t pool = pay(&jail->ledger->cpu_paid_until_us, used_us, jail->ledger->millicores,
	                    earliest_us);

	ration->charged_us += used_us;
	return MAX(own, pool);
}

void cpu_close_account(struct jail *jail, struct task *task)
{
	uint64_t used = jail->cgroup_fd < 0
	                        ? task->reaped_cpu_us
	                        : cgroup_read(task->cgroup_fd, "cpu.stat", "usage_usec ");

	task->result.cpu_us = MAX(task->result.cpu_us, used);
	charge(jail, clock_now_us());
}

/* SIGSTOP is all that holds a sandbox without a cgroup, and a timer can undo it. */
static void end_if_stealing(struct jail *jail, uint64_t used_us)
{
	struct ration *ration = &jail->ration;

	ration->used_while_held_us = ration->held ? ration->used_while_held_us + used_us : 0;
	if (ration->used_while_held_us > MAX_STOLEN_US)
		for (struct task *task = jail->tasks; task; task = task->next)
			task_end(jail, task, STATUS_CPU_TIME);
}

static uint64_t hold_to_quota(struct jail *jail, uint64_t now_us)
{
	struct ration *ration = &jail->ration;
	uint64_t used_us = less(total_used(jail), ration->charged_us);
	uint64_t debt_until_us = charge(jail, now_us);

	end_if_stealing(jail, used_us);
	/* Others go on adding to the user-wide debt, so each waits only for what it found there. */
	if (used_us || ration->newcomer)
		ration->held_until_us = debt_until_us;
	ration->newcomer = false;
	ration->held = ration->held_until_us > now_us;
	pause_update(jail, used_us > 0);
	return ration->held ? MIN(ration->held_until_us, now_us + MAX_TICK_US)
	                    : now_us + slice_us(jail, now_us);
}

static uint64_t core_count(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) < 0 ? 1 : (uint64_t)CPU_COUNT(&cores);
}

static uint64_t cpu_time_of(const struct task *task)
{
	uint64_t limit_ms = task->result.limits.value[LIMIT_CPU_TIME];

	return task->state == TASK_RUNNING && limit_in_force(limit_ms) ? limit_ms * 1000 : NEVER;
}

uint64_t cpu_tick(struct jail *jail, uint64_t now_us)
{
	struct ration *ration = &jail->ration;
	bool rationed = own_quota(jail) != LIMIT_NONE || jail->ledger->millicores || ration->held;
	bool wanted = false;

	for (const struct task *task = jail->tasks; task; task = task->next)
		wanted |= cpu_time_of(task) != NEVER || (rationed && task->state != TASK_AHEAD);
	if (!wanted)
		return NEVER;
	if (now_us < ration->due_us)
		return ration->due_us;

	uint64_t start_cpu_us = clock_cpu_us();
	cpu_read(jail);
	uint64_t cost_us = clock_cpu_us() - start_cpu_us, due_us = now_us + MAX_TICK_US;
	for (struct task *task = jail->tasks; task; task = task->next) {
		uint64_t left_us = less(cpu_time_of(task), task->result.cpu_us);
		if (!left_us)
			task_end(jail, task, STATUS_CPU_TIME);
		due_us = MIN(due_us, plus(now_us, MAX(left_us / core_count(), MIN_TICK_US)));
	}
	if (rationed) {
		uint64_t next_us = hold_to_quota(jail, now_us);
		due_us = MIN(due_us, ration->held ? next_us : MAX(next_us, now_us + 200 * cost_us));
	}
	return ration->due_us = due_us;
}

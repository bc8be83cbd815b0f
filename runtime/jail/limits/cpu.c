/* cpu.c - CPU time, and the weight and the quota where no cgroup holds them. */
#include "jail/limits/cpu.h"

#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"

/* Nobody may go below nice 0, so that stands for this weight. Weights only compare sandboxes. */
enum { SHARES_AT_NICE_0 = 2048 };

enum { MIN_SLICE_US = 25000, MAX_SLICE_US = 100000 };
enum { MIN_TICK_US = 5000, MAX_TICK_US = 100000 };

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

static uint64_t total_used(const struct jail *jail)
{
	uint64_t total = jail->quota.retired_us;

	for (const struct task *task = jail->tasks; task; task = task->next)
		total += task->result.cpu_us;
	return total;
}

static void read_cgroup(struct jail *jail, struct task *task)
{
	if (task->cgroup_fd >= 0)
		task->result.cpu_us = cgroup_read(jail, task->cgroup_fd, "cpu.stat", "usage_usec ");
}

uint64_t cpu_read(struct jail *jail)
{
	for (struct task *task = jail->tasks; task; task = task->next)
		read_cgroup(jail, task);
	return total_used(jail);
}

/* Short slices keep a short program to its quota, and long ones are cheap. */
static uint64_t slice_us(const struct jail *jail, uint64_t now_us)
{
	uint64_t age_us = less(now_us, MAX(jail->tasks->made_us, jail->tasks->started_us));

	return MIN(MAX(age_us / 16, MIN_SLICE_US), MAX_SLICE_US);
}

/* Takes `used_us` out of a token bucket, which is kept as the time at which it will be out of debt.
 * Credit from before `earliest_us` has lapsed. */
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
	struct cpu_quota *quota = &jail->quota;
	uint64_t used_us = less(total_used(jail), quota->charged_us);
	uint64_t earliest_us = less(now_us, 2 * slice_us(jail, now_us));
	uint64_t own = pay(&quota->paid_until_us, used_us, own_quota(jail), earliest_us);
	uint64_t pool = pay(&jail->shared_usage->cpu_paid_until_us, used_us,
	                    jail->shared_usage->millicores, earliest_us);

	quota->charged_us += used_us;
	return MAX(own, pool);
}

void cpu_close_account(struct jail *jail, struct task *task)
{
	task->result.cpu_us = MAX(task->result.cpu_us, task->reaped_cpu_us);
	read_cgroup(jail, task);
	charge(jail, clock_now_us());
}

/* Returns when to look again. */
static uint64_t hold_to_quota(struct jail *jail, uint64_t now_us)
{
	struct cpu_quota *quota = &jail->quota;
	uint64_t used_us = less(total_used(jail), quota->charged_us);
	uint64_t debt_until_us = charge(jail, now_us);

	/* Others go on adding to the user-wide debt, so each waits only for what it found there. */
	if (used_us || quota->has_new_task)
		quota->paused_until_us = debt_until_us;
	quota->pauses = quota->paused_until_us > now_us;
	return quota->pauses ? quota->paused_until_us : now_us + slice_us(jail, now_us);
}

static uint64_t core_count(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) < 0 ? 1 : (uint64_t)CPU_COUNT(&cores);
}

static bool has_quota(const struct jail *jail)
{
	return own_quota(jail) != LIMIT_NONE || jail->shared_usage->millicores;
}

void cpu_act(struct jail *jail, uint64_t now_us)
{
	uint64_t due_us = now_us + MAX_TICK_US;

	if (!jail->tasks)
		return;
	for (const struct task *task = jail->tasks; task; task = task->next) {
		uint64_t left_us = less(cpu_time_limit_us(task), task->result.cpu_us);
		due_us = MIN(due_us, plus(now_us, MAX(left_us / core_count(), MIN_TICK_US)));
	}
	uint64_t next_us = has_quota(jail) ? hold_to_quota(jail, now_us) : NEVER;
	jail->quota.has_new_task = false;
	jail->quota.due_us = jail->quota.pauses ? next_us : MIN(due_us, next_us);
}

uint64_t cpu_tick(struct jail *jail, uint64_t now_us)
{
	struct cpu_quota *quota = &jail->quota;
	bool wanted = quota->pauses;

	for (const struct task *task = jail->tasks; task; task = task->next)
		wanted |= cpu_time_limit_us(task) != NEVER ||
		          (has_quota(jail) && task->state != TASK_AHEAD);
	if (!wanted || now_us < quota->due_us)
		return wanted ? quota->due_us : NEVER;

	if (quota->pauses && now_us >= quota->paused_until_us) {
		quota->pauses = false;
		quota->due_us = now_us + (jail->tasks ? slice_us(jail, now_us) : 0);
	} else if (jail->cgroup_fd >= 0 || quota->has_new_task) {
		cpu_read(jail);
		cpu_act(jail, now_us);
	} else {
		init_order(jail, ORDER_READ, NULL, 0);
		quota->due_us = NEVER;
	}
	return quota->due_us;
}

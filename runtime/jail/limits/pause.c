/* pause.c - stopping all of the sandbox's processes. */
#include "jail/limits/pause.h"

#include <signal.h>

#include "base/clock.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/watchdog/proc_scan.h"

enum { MAX_WAIT_US = 1000000 };

void pause_begin(struct jail *jail)
{
	const struct proc_scan *census = &jail->census;

	if (!jail->paused) {
		proc_scan_refresh(jail);
		for (size_t i = 0; i < census->count; i++)
			census->members[i].stopped_itself = census->members[i].state == 'T';
	}
	init_signal_all(jail, SIGSTOP);
	jail->paused = true;
}

void pause_end(struct jail *jail)
{
	const struct proc_scan *census = &jail->census;
	bool any_stopped_itself = false;

	jail->paused = false;
	for (size_t i = 0; i < census->count; i++)
		any_stopped_itself |= census->members[i].stopped_itself;
	if (!any_stopped_itself) {
		init_signal_all(jail, SIGCONT);
		return;
	}
	/* Children first, or a shell would find its job stopped. */
	proc_scan_take(jail);
	for (size_t i = census->count; i-- > 0;)
		if (!census->members[i].stopped_itself)
			proc_scan_signal(jail, &census->members[i], SIGCONT);
}

/* A thread that sleeps with SIGSTOP pending will not run the program again either. */
static void await_stillness(struct jail *jail)
{
	uint64_t deadline_us = clock_now_us() + MAX_WAIT_US;

	for (bool running = true; running && clock_now_us() < deadline_us;) {
		proc_scan_take(jail);
		running = false;
		for (size_t i = 0; i < jail->census.count && !running; i++)
			running = proc_scan_is_running(jail, &jail->census.members[i]);
		if (running)
			usleep(100);
	}
}

void pause_update(struct jail *jail, bool again)
{
	bool frozen = false, occupied = false;

	for (const struct caller *caller = jail->callers; caller; caller = caller->next)
		frozen |= caller->freezes;
	for (const struct task *task = jail->tasks; task; task = task->next)
		occupied |= task->launched && task->state != TASK_OVER;

	bool wanted = occupied && (frozen || jail->ration.held);
	if (wanted == jail->paused && !(wanted && again))
		return;
	if (jail->cgroup_fd >= 0) {
		cgroup_freeze(jail, jail->paused = wanted);
	} else if (!wanted) {
		pause_end(jail);
	} else {
		pause_begin(jail);
		if (frozen)
			await_stillness(jail);
	}
}

/* meter.c - when to poll, when to scan and when to pause, so that no program outruns a reading. */
#include "jail/watchdog/meter.h"

#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/watchdog/estimate.h"
#include "jail/watchdog/processes.h"
#include "jail/watchdog/refusal.h"
#include "jail/watchdog/residency.h"
#include "jail/watchdog/trace.h"

enum {
	FIRST_POLL_US = 10000, /* a short command is over by then, and pays for none */
	SOON_POLL_US = 3000,
	MIN_POLL_US = 200,
	MAX_POLL_US = 100000,
	DOZING_POLL_US = 2000000,
	FIRST_SCAN_US = 40000,
	SCAN_US = 300000, /* between scans that nothing calls for, unless they are expensive */
	MAX_SCAN_US = 2000000,
	SCAN_GRACE_US = 500, /* an ordinary program's scan is done by then */
	SLOW_POLL_US = 2000,
	QUIET_US = 300000,
	RECHECK_US = 1000000,
	MAX_FAILING_US = 20000000,
	FORK_US = 100,
	MAX_UNTRACED_EXITS = 8,
};

/* How far past its ceiling a sandbox may get before it is looked at. */
static uint64_t slack_bytes(const struct meter *meter)
{
	return MIN(MIB(14), meter->ceiling_bytes / 2);
}

static uint64_t headroom_bytes(const struct meter *meter)
{
	return less(plus(meter->ceiling_bytes, slack_bytes(meter)), meter->known_bytes);
}

void meter_wake(struct watchdog *watchdog)
{
	struct meter *meter = &watchdog->meter;
	uint64_t now_us = clock_now_us();

	meter->started_us = meter->quiet_since_us = now_us;
	meter->dozing = false;
	meter->scan_due_us = now_us + FIRST_SCAN_US;
	meter->poll_due_us = now_us + MIN(headroom_bytes(meter) / FILL_BYTES_PER_US, FIRST_POLL_US);
	if (!watchdog->processes.table.size)
		watchdog->processes.polled_us = now_us;
}

int meter_note_limits(struct watchdog *watchdog, uint64_t threads, struct error *err)
{
	struct statfs disk;

	if (fstatfs(watchdog->disk_fd, &disk) < 0)
		return error_errno(err, "weigh the sandbox's disk");
	for (struct watched_task *task = watchdog->tasks; task; task = task->next) {
		task->usage.reached_pids |= threads >= watchdog->pids_limit;
		task->usage.filled_disk |= !disk.f_bavail || !disk.f_ffree;
	}
	return 0;
}

static int report(struct watchdog *watchdog, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	AUTO_BUFFER struct buffer body = { 0 };

	meter->reading.threads = watchdog->processes.threads;
	buffer_add(&body, &meter->reading, sizeof(meter->reading));
	for (struct watched_task *task = watchdog->tasks; task; task = task->next) {
		processes_sum_cpu(watchdog, task);
		buffer_add(&body, &task->usage, sizeof(task->usage));
	}
	meter->reported_us = clock_now_us();
	meter->reported_bytes = meter->reading.memory_bytes;
	meter->reading.requested = meter->reading.over = false;
	meter->reading.hoard = HOARD_NONE;
	return channel_send(watchdog->jail_fd, EVENT_READING, body.data, body.size, err);
}

/* A peak above the limit is a verdict, so it is recorded only once it is certain. */
static void record(struct watchdog *watchdog, const struct estimate *estimate, bool certain)
{
	uint64_t most = certain ? LIMIT_NONE : watchdog->memory_limit_bytes;

	watchdog->meter.known_bytes = estimate->known_bytes;
	watchdog->meter.reading.memory_bytes = estimate->measured_bytes;
	for (struct watched_task *task = watchdog->tasks; task; task = task->next)
		if (task->usage.memory_bytes <= most)
			task->usage.peak_memory_bytes =
				MAX(task->usage.peak_memory_bytes, task->usage.memory_bytes);
	FOR_EACH_PROCESS (process, watchdog)
		if (process->task)
			process->task->usage.peak_memory_bytes =
				MAX(process->task->usage.peak_memory_bytes, process->anon_bytes);
}

/* The sandbox stays paused until a task has gone, the ceiling has moved, or a while has passed. */
static int report_over(struct watchdog *watchdog, const struct estimate *estimate,
                       struct error *err)
{
	struct meter *meter = &watchdog->meter;

	record(watchdog, estimate, true);
	meter->reading.over = meter->wants_exact = true;
	meter->recheck_us = clock_now_us() + RECHECK_US;
	return report(watchdog, err);
}

static void start_scan(struct watchdog *watchdog, bool exact, bool weighs_anon)
{
	struct scan *scan = &watchdog->scanner.scan;
	struct meter *meter = &watchdog->meter;

	scan->processes.size = scan->host_mounts.size = 0;
	FOR_EACH_PROCESS (process, watchdog) {
		const struct scanned_process copy = { process->pid,    process->thread,
			                              process->parent, process->borrows,
			                              process->cpu_us, process->weight };
		if (!process->is_jails && !process->zombie)
			buffer_add(&scan->processes, &copy, sizeof(copy));
	}
	buffer_add(&scan->host_mounts, watchdog->host_mounts.data, watchdog->host_mounts.size);
	scan->paused = exact;
	scan->weighs_memory = watchdog->weighs_memory;
	scan->weighs_anon = weighs_anon;
	scan->has_memfds = watchdog->requests.memfds.size;
	scan->own_network = watchdog->own_network;
	scan->send_buffer_bytes = watchdog->requests.send_buffer_bytes;
	scan->requests = watchdog->requests.regions;
	watchdog->requests.regions = (struct region_requests){ 0 };

	meter->scanning = true;
	meter->wants_exact = false;
	meter->scan_started_us = clock_now_us();
	meter->at_scan_start = watchdog->processes.activity;
	scanner_start(&watchdog->scanner);
}

static bool shares_pages(const struct meter *meter, const struct estimate *estimate)
{
	return estimate->has_relatives || meter->region_size_bytes;
}

static int read_exactly(struct watchdog *watchdog, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	struct estimate estimate = { 0 };

	if (trace_pause(watchdog, PAUSE_FOR_READING, err) < 0 ||
	    processes_poll(watchdog, true, err) < 0 ||
	    (watchdog->weighs_memory && estimate_make(watchdog, &estimate, err) < 0))
		return -1;
	if (estimate.certain_bytes > meter->ceiling_bytes)
		return report_over(watchdog, &estimate, err);
	int still = meter->needs_stillness ? trace_is_still(watchdog, err) : 1;
	if (still < 0)
		return -1;
	if (meter->scanning || !still)
		meter->wants_exact = true;
	else
		start_scan(watchdog, true, shares_pages(meter, &estimate));
	return 0;
}

static int decide(struct watchdog *watchdog, const struct estimate *estimate, uint64_t now_us,
                  struct error *err)
{
	struct meter *meter = &watchdog->meter;
	uint64_t headroom = headroom_bytes(meter), known = estimate->known_bytes;
	bool scan_is_due = now_us >= meter->scan_due_us &&
	                   watchdog->processes.activity.cpu_us != meter->at_scan.cpu_us;
	/* One that was just found to be barely under its ceiling may first grow a little. */
	bool suspect = known > meter->ceiling_bytes &&
	               (known > meter->exact_bytes + slack_bytes(meter) / 4 || scan_is_due);

	meter->exact_bytes = MIN(meter->exact_bytes, known);
	if (now_us < meter->recheck_us)
		return 0;
	if (estimate->certain_bytes > meter->ceiling_bytes)
		return read_exactly(watchdog, err);
	if (meter->scanning) {
		bool may_outrun = estimate->unknown_bytes > headroom &&
		                  now_us >= meter->scan_started_us + SCAN_GRACE_US;
		return suspect || may_outrun ? trace_pause(watchdog, PAUSE_FOR_READING, err) : 0;
	}
	if (suspect || meter->wants_exact || estimate->has_stale_memfds)
		return read_exactly(watchdog, err);
	if (scan_is_due || estimate->unknown_bytes > headroom / 4)
		start_scan(watchdog, false,
		           shares_pages(meter, estimate) &&
		                   (scan_is_due || estimate->unknown_anon_bytes > headroom / 4));
	return 0;
}

/* Tracing costs each fork and each signal a stop, so it begins only once a program has shown that
 * it goes through pids. It would shut out a debugger inside. */
static void follow_exits_if_needed(struct watchdog *watchdog)
{
	for (const struct watched_task *task = watchdog->tasks; task; task = task->next)
		if (task->order.limits_cpu && task->lost_pids > MAX_UNTRACED_EXITS &&
		    !watchdog->tracer.follows_exits &&
		    !refusal_allows(watchdog->filter, SYS_ptrace))
			trace_follow_exits(watchdog);
}

/* Idle is under a fiftieth of a core, for a while. */
static void note_idleness(struct watchdog *watchdog, uint64_t now_us)
{
	struct meter *meter = &watchdog->meter;
	uint64_t cpu_us = watchdog->processes.activity.cpu_us;
	uint64_t period_us = MAX(now_us - meter->quiet_since_us, QUIET_US);
	bool busy = cpu_us - meter->cpu_then_us > MIN(period_us, DOZING_POLL_US) / 50;

	if (!busy && now_us < meter->quiet_since_us + QUIET_US)
		return;
	meter->reading.idle = !busy;
	meter->dozing &= !busy;
	meter->quiet_since_us = now_us;
	meter->cpu_then_us = cpu_us;
}

/* A paused sandbox can still grow inside one long system call, until every thread has stopped. */
static bool is_at_rest(const struct watchdog *watchdog)
{
	const struct tracer *tracer = &watchdog->tracer;

	BUFFER_FOR_EACH (struct tracee, tracee, &tracer->threads)
		if (!tracee->stopped)
			return false;
	FOR_EACH_PROCESS (process, watchdog)
		if (process->is_jails)
			return false;
	return tracer->pause_reasons == PAUSE_FOR_JAIL && !tracer->signalled.size &&
	       !watchdog->processes.listings_owed;
}

void meter_resume(struct watchdog *watchdog)
{
	struct meter *meter = &watchdog->meter;

	meter->poll_due_us =
		MIN(meter->poll_due_us, clock_now_us() + headroom_bytes(meter) / FILL_BYTES_PER_US);
}

static uint64_t poll_interval_us(const struct watchdog *watchdog, const struct estimate *estimate,
                                 uint64_t threads_before, uint64_t now_us)
{
	const struct meter *meter = &watchdog->meter;
	uint64_t threads = watchdog->processes.threads;
	uint64_t wait_us = less(headroom_bytes(meter), estimate->unknown_bytes) / FILL_BYTES_PER_US;
	bool started = false;

	for (const struct watched_task *task = watchdog->tasks; task; task = task->next)
		started |= task->order.started;
	if (!watchdog->tasks)
		return NEVER - now_us;
	if (meter->reading.idle && (meter->dozing || !started))
		return DOZING_POLL_US;
	if (is_at_rest(watchdog))
		return MAX_POLL_US;
	if (watchdog->tracer.pause_reasons)
		wait_us = MAX(wait_us, slack_bytes(meter) / FILL_BYTES_PER_US);
	if (threads > threads_before)
		wait_us =
			MIN(wait_us, less(watchdog->pids_limit, threads) * FORK_US + SOON_POLL_US);
	wait_us = MIN(wait_us, MAX(now_us - meter->started_us, SOON_POLL_US));
	return MIN(MAX(wait_us, MAX(MIN_POLL_US, slack_bytes(meter) / 2 / FILL_BYTES_PER_US)),
	           MAX_POLL_US);
}

static bool has_news(const struct meter *meter, bool was_idle, uint64_t now_us)
{
	uint64_t bytes = meter->reading.memory_bytes, before = meter->reported_bytes;
	uint64_t age_us = now_us - meter->started_us;

	if (bytes != before && age_us > FIRST_SCAN_US / 2 &&
	    now_us >= meter->reported_us + MIN(age_us / 2, RECHECK_US))
		return true;
	return meter->reading.requested || meter->reading.idle != was_idle ||
	       (meter->reading.idle && !meter->dozing && now_us >= meter->reported_us + QUIET_US) ||
	       MAX(bytes, before) - MIN(bytes, before) > MAX(before / 16, MIB(4));
}

int meter_poll(struct watchdog *watchdog, bool requested, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	uint64_t now_us = clock_now_us(), threads_before = watchdog->processes.threads;
	bool was_idle = meter->reading.idle, near = headroom_bytes(meter) < MIB(64);
	/* Many busy processes can make even a poll slower than the headroom could fill. */
	bool slow = meter->poll_cost_us > headroom_bytes(meter) / FILL_BYTES_PER_US + SLOW_POLL_US;
	struct estimate estimate = { 0 };

	meter->reading.requested |= requested;
	if (slow && trace_pause(watchdog, PAUSE_FOR_POLL, err) < 0)
		return -1;
	uint64_t cpu_before_us = near || threads_before > 32 ? clock_cpu_us() : 0;
	if (processes_poll(watchdog, near && threads_before <= 4, err) < 0 ||
	    (watchdog->weighs_memory && estimate_make(watchdog, &estimate, err) < 0))
		return -1;
	meter->poll_cost_us = cpu_before_us ? clock_cpu_us() - cpu_before_us : 0;

	record(watchdog, &estimate, false);
	follow_exits_if_needed(watchdog);
	note_idleness(watchdog, now_us);
	if (trace_cover(watchdog, err) < 0 || decide(watchdog, &estimate, now_us, err) < 0 ||
	    meter_note_limits(watchdog, watchdog->processes.threads, err) < 0)
		return -1;
	trace_resume(watchdog, PAUSE_FOR_POLL);
	meter->poll_due_us = (slow ? clock_now_us() : now_us) +
	                     poll_interval_us(watchdog, &estimate, threads_before, now_us);
	return has_news(meter, was_idle, now_us) ? report(watchdog, err) : 0;
}

static uint64_t sum_hoarded(const struct watchdog *watchdog, enum hoard hoard)
{
	uint64_t sum = 0;

	FOR_EACH_PROCESS (process, watchdog)
		sum += process->weight.hoarded[hoard];
	return sum;
}

static void find_hoard(struct watchdog *watchdog)
{
	struct reading *reading = &watchdog->meter.reading;
	uint64_t most = 0;

	for (enum hoard hoard = HOARD_NONE + 1; hoard < HOARD_COUNT; hoard++)
		if (sum_hoarded(watchdog, hoard) > watchdog->scanner.kernel.shares[hoard])
			reading->hoard = hoard;
	FOR_EACH_PROCESS (process, watchdog)
		if (process->task && process->weight.hoarded[reading->hoard] > most) {
			most = process->weight.hoarded[reading->hoard];
			reading->hoarder = process->task->order.id;
		}
}

/* Follows a scan of the paused sandbox. Returns 1 if it is over its ceiling. */
static int judge(struct watchdog *watchdog, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	struct estimate estimate;

	if (estimate_make(watchdog, &estimate, err) < 0)
		return -1;
	if (estimate.measured_bytes <= meter->ceiling_bytes &&
	    estimate.known_bytes > meter->ceiling_bytes && meter->region_size_bytes) {
		uint64_t resident = residency_measure(watchdog);
		meter->region_worst_bytes = MIN(meter->region_worst_bytes, resident);
		meter->region_bytes = MAX(meter->region_bytes, meter->region_worst_bytes);
		if (estimate_make(watchdog, &estimate, err) < 0)
			return -1;
	}
	meter->exact_bytes = estimate.known_bytes;
	/* No pause stops a process that is exiting, and its sockets look ownerless until they have
	 * gone. So a verdict that rests on such sockets takes a second scan, of a still sandbox. */
	uint64_t excess_bytes = less(estimate.measured_bytes, meter->ceiling_bytes);
	meter->needs_stillness = !meter->needs_stillness && excess_bytes &&
	                         excess_bytes <= watchdog->scanner.scan.ownerless_bytes;
	meter->wants_exact |= meter->needs_stillness;
	if (!excess_bytes || meter->needs_stillness)
		return 0;
	return report_over(watchdog, &estimate, err) < 0 ? -1 : 1;
}

/* A process that starts or exits can be closed to a scan, and a large one takes seconds to exit.
 * The sandbox stays paused meanwhile. */
static int retry_scan(struct watchdog *watchdog, struct error *err)
{
	struct meter *meter = &watchdog->meter;
	uint64_t now_us = clock_now_us();

	meter->failing_since_us = meter->failing_since_us ?: now_us;
	if (now_us > meter->failing_since_us + MAX_FAILING_US) {
		*err = watchdog->scanner.scan.error;
		return -1;
	}
	meter->wants_exact = true;
	meter->poll_due_us = now_us + SOON_POLL_US;
	return 0;
}

int meter_hear_scan(struct watchdog *watchdog, struct error *err)
{
	const struct scan *scan = &watchdog->scanner.scan;
	struct meter *meter = &watchdog->meter;
	uint64_t now_us = clock_now_us();

	scanner_finish(&watchdog->scanner);
	meter->scanning = false;
	if (scan->status < 0)
		return retry_scan(watchdog, err);
	meter->failing_since_us = 0;
	uint64_t spacing_us = MAX(MIN(now_us - meter->started_us, SCAN_US), 400 * scan->cost_us);
	meter->scan_due_us = now_us + MIN(spacing_us, MAX(MAX_SCAN_US, 20 * scan->cost_us));
	estimate_learn(watchdog);

	find_hoard(watchdog);
	bool has_changed = meter->reading.unlinked_bytes != scan->unlinked_bytes;
	meter->reading.unlinked_bytes = scan->unlinked_bytes;
	if (!scan->paused && (meter->reading.hoard || sum_hoarded(watchdog, HOARD_IN_FLIGHT))) {
		meter->reading.hoard = HOARD_NONE;
		meter->wants_exact = true;
	}
	if ((has_changed || meter->reading.hoard) && report(watchdog, err) < 0)
		return -1;
	if (scan->paused && watchdog->weighs_memory && now_us >= meter->recheck_us &&
	    judge(watchdog, err) < 0)
		return -1;
	/* If what was found calls for an exact reading, the pause goes on into that. */
	if (meter_poll(watchdog, false, err) < 0)
		return -1;
	if (!meter->wants_exact && !(meter->scanning && scan->paused))
		trace_resume(watchdog, PAUSE_FOR_READING);
	return 0;
}

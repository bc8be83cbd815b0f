/* estimate.c - how much memory the sandbox holds, from the last poll and the last scan. */
#include "jail/watchdog/estimate.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/statfs.h>

#include "jail/watchdog/memfds.h"
#include "jail/watchdog/processes.h"

/* What the kernel spends on each, rounded. */
enum { INODE_BYTES = 1024, IPC_OBJECT_BYTES = 256, SEMAPHORE_BYTES = 64, UNDO_BYTES = 128 };

enum { MAX_STALE_MEMFDS = 256 };

static uint64_t page_bytes(void)
{
	return (uint64_t)getpagesize();
}

/* A kernel without System V ipc leaves the zeros. Any process may have a record, for each set of
 * semaphores, of what to undo when it exits. */
static uint64_t ipc_bytes(uint64_t processes)
{
	struct shm_info segments = { 0 };
	struct msginfo queues = { 0 };
	struct seminfo sets = { 0 };

	shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
	msgctl(0, MSG_INFO, (struct msqid_ds *)&queues);
	semctl(0, 0, SEM_INFO, &sets);
	uint64_t objects = (uint64_t)segments.used_ids + (uint64_t)queues.msgpool +
	                   (uint64_t)queues.msgmap + (uint64_t)sets.semusz;
	uint64_t undo_bytes =
		(uint64_t)sets.semusz * UNDO_BYTES + (uint64_t)sets.semaem * sizeof(short);
	return (segments.shm_rss + segments.shm_swp) * page_bytes() + (uint64_t)queues.msgtql +
	       (uint64_t)sets.semaem * SEMAPHORE_BYTES + objects * IPC_OBJECT_BYTES +
	       undo_bytes * processes;
}

/* What belongs to no one process, and has an exact counter. */
static int weigh_common(const struct watchdog *watchdog, uint64_t *bytes, struct error *err)
{
	*bytes = ipc_bytes(watchdog->processes.table.size / sizeof(struct process));
	BUFFER_FOR_EACH (int, fd, &watchdog->tmpfs_fds) {
		struct statfs state;
		if (fstatfs(*fd, &state) < 0)
			return error_errno(err, "weigh a tmpfs");
		*bytes += (state.f_blocks - state.f_bfree) * (uint64_t)state.f_bsize +
		          (state.f_files - state.f_ffree) * INODE_BYTES;
	}
	return 0;
}

struct anon {
	uint64_t sum_bytes, largest_bytes, table_bytes;
	bool has_relatives;
};

/* Only a fork that has not gone on to exec shares anonymous pages. */
static struct anon sum_processes(struct watchdog *watchdog)
{
	struct anon anon = { 0 };

	FOR_EACH_PROCESS (process, watchdog) {
		anon.sum_bytes += process->anon_bytes;
		anon.largest_bytes = MAX(anon.largest_bytes, process->anon_bytes);
		anon.table_bytes += process->table_bytes;
		anon.has_relatives |= process->forked && process->anon_bytes;
	}
	anon.has_relatives &= anon.sum_bytes > anon.largest_bytes;
	return anon;
}

/* The most that anonymous memory can have grown, with no process's count growing, as when a page
 * is copied on a write. Each page, small or huge, costs a fault and time in the kernel. */
static uint64_t hidden_anon_growth(const struct activity *now, const struct activity *then)
{
	uint64_t huge_page_bytes = page_bytes() / 8 * page_bytes();

	return MIN((now->faults - then->faults) * huge_page_bytes,
	           (now->system_us - then->system_us) * HIDDEN_FILL_BYTES_PER_US);
}

static void share_among_tasks(struct watchdog *watchdog, const struct estimate *estimate)
{
	struct watched_task *newest = watchdog->tasks;

	for (struct watched_task *task = newest; task; task = task->next) {
		uint64_t bytes = 0, largest_bytes = 0;
		FOR_EACH_PROCESS (process, watchdog) {
			if (process->task != task)
				continue;
			bytes += process->table_bytes + process->weight.kernel_bytes +
			         (estimate->has_relatives ? MIN(process->weight.anon_share_bytes,
			                                        process->anon_bytes)
			                                  : process->anon_bytes);
			largest_bytes = MAX(largest_bytes, process->anon_bytes);
		}
		task->usage.memory_bytes =
			newest->next ? MAX(bytes, largest_bytes) : estimate->measured_bytes;
	}
}

int estimate_make(struct watchdog *watchdog, struct estimate *out, struct error *err)
{
	const struct activity *now = &watchdog->processes.activity;
	struct meter *meter = &watchdog->meter;
	struct anon anon = sum_processes(watchdog);
	struct memfd_weight memfds;
	uint64_t counted;

	if (weigh_common(watchdog, &counted, err) < 0 || memfds_weigh(watchdog, &memfds, err) < 0)
		return -1;
	counted += anon.table_bytes;
	if (!anon.has_relatives) {
		meter->anon_bytes = anon.sum_bytes;
		meter->at_anon = *now;
	}
	uint64_t grown = now->anon_growth_bytes - meter->at_anon.anon_growth_bytes;
	uint64_t anon_certain = anon.has_relatives ? anon.largest_bytes : anon.sum_bytes;
	uint64_t anon_measured = MAX(anon_certain, MIN(anon.sum_bytes, meter->anon_bytes));
	uint64_t anon_known = MAX(anon_measured, MIN(anon.sum_bytes, meter->anon_bytes + grown));
	uint64_t anon_worst =
		MIN(anon.sum_bytes, meter->anon_bytes + hidden_anon_growth(now, &meter->at_anon));
	/* Each page of a region has cost a fault. */
	uint64_t regions_worst = MIN(meter->region_size_bytes,
	                             meter->region_worst_bytes +
	                                     (now->faults - meter->at_scan.faults) * page_bytes());

	*out = (struct estimate){
		.certain_bytes = counted + anon_certain,
		.measured_bytes = counted + anon_measured + meter->kernel_bytes +
		                  memfds.held_bytes + meter->region_bytes,
		.known_bytes = counted + anon_known + meter->kernel_bytes + memfds.all_bytes +
		               MAX(regions_worst, meter->region_bytes),
		.unknown_anon_bytes = less(anon_worst, anon_known),
		.has_relatives = anon.has_relatives,
		.has_stale_memfds = memfds.unheld_count > MAX_STALE_MEMFDS,
	};
	out->unknown_bytes =
		MAX(out->unknown_anon_bytes,
	            (now->system_us - meter->at_scan.system_us) * HIDDEN_FILL_BYTES_PER_US);
	share_among_tasks(watchdog, out);
	return 0;
}

void estimate_learn(struct watchdog *watchdog)
{
	const struct scan *scan = &watchdog->scanner.scan;
	struct meter *meter = &watchdog->meter;
	uint64_t faults = meter->at_scan_start.faults - meter->at_scan.faults, anon_bytes = 0;

	meter->kernel_bytes = scan->ownerless_bytes;
	BUFFER_FOR_EACH (struct scanned_process, scanned, &scan->processes) {
		struct process *process = processes_find(watchdog, scanned->pid);
		if (!process)
			continue;
		process->weight = scanned->weight;
		meter->kernel_bytes += scanned->weight.kernel_bytes;
		anon_bytes += scanned->borrows ? 0 : scanned->weight.anon_share_bytes;
	}
	if (scan->weighs_anon) {
		meter->anon_bytes = anon_bytes;
		meter->at_anon = meter->at_scan_start;
		meter->region_bytes = scan->region_mapped_bytes;
	}
	meter->region_size_bytes = scan->region_size_bytes;
	meter->region_bytes = MIN(meter->region_bytes, scan->region_size_bytes);
	meter->region_worst_bytes =
		MIN(scan->region_size_bytes, meter->region_worst_bytes + faults * page_bytes());
	meter->at_scan = meter->at_scan_start;
	memfds_update(watchdog);
}

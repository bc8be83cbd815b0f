/* memory.c - how much memory the sandbox's programs hold, apart from their files. */
#include "jail/watchdog/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/param.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "jail/limits/cgroup.h"
#include "jail/watchdog/buffers.h"
#include "jail/watchdog/proc_scan.h"
#include "jail/watchdog/regions.h"

/* What the kernel spends on each, rounded. */
enum { INODE_BYTES = 1024, THREAD_BYTES = 24 << 10, IPC_OBJECT_BYTES = 256, SEMAPHORE_BYTES = 64 };

static uint64_t page_bytes(void)
{
	return (uint64_t)getpagesize();
}

static uint64_t kib_field(const char *text, const char *key)
{
	return file_field(text, key) << 10;
}

static uint64_t host_huge_faults(const struct jail *jail)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;

	if (file_read(jail->host_proc_fd, "vmstat", MIB(1), &text, &ignored) < 0)
		return 0;
	return file_field(text.data, "thp_fault_alloc ");
}

int memory_start(struct jail *jail, struct error *err)
{
	struct watch *watch = &jail->watch;

	jail->meminfo_fd = openat(jail->host_proc_fd, "meminfo", O_RDONLY | O_CLOEXEC);
	if (jail->meminfo_fd < 0)
		return error_errno(err, "open /proc/meminfo");
	if (!jail_has(jail, CONTROLLER_MEMORY))
		watch->huge_faults_at_start = host_huge_faults(jail);
	watch->gauge_at_reading = watch->gauge_at_glance = memory_gauge(jail);
	watch->regions.base_bytes = watch->host.shared_bytes;
	watch->buffers.base_bytes = watch->host.available_bytes;
	return 0;
}

int64_t memory_gauge(struct jail *jail)
{
	if (jail_has(jail, CONTROLLER_MEMORY))
		return (int64_t)cgroup_read(jail->cgroup_fd, "memory.current", "");
	gauge_read(jail->meminfo_fd, &jail->watch.host);
	return jail->watch.host.committed_bytes;
}

static uint64_t tmpfs_bytes(int fd, uint64_t inode_bytes)
{
	struct statfs state;

	if (fd < 0 || fstatfs(fd, &state) < 0)
		return 0;
	return (state.f_blocks - state.f_bfree) * (uint64_t)state.f_bsize +
	       (state.f_files - state.f_ffree) * inode_bytes;
}

uint64_t memory_disk_bytes(const struct jail *jail)
{
	return tmpfs_bytes(jail->disk_fd, 0);
}

static int mount_memfd_home(const struct jail *jail)
{
	uint64_t most = plus(jail_limit(jail, LIMIT_MEMORY), jail_limit(jail, LIMIT_DISK));
	AUTO_CLOSE int context_fd = fsopen("tmpfs", FSOPEN_CLOEXEC);
	char size[24];

	snprintf(size, sizeof(size), "%" PRIu64, MIN(most, MIB(1) << 20));
	if (context_fd < 0 || fsconfig(context_fd, FSCONFIG_SET_STRING, "size", size, 0) < 0 ||
	    fsconfig(context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
}

int memory_open_file(struct jail *jail)
{
	if (jail->memfd_fd < 0 && (jail->memfd_fd = mount_memfd_home(jail)) < 0)
		return -1;
	AUTO_CLOSE int fd =
		openat(jail->memfd_fd, ".", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0777);
	if (fd < 0 || fchown(fd, jail->setup.host_id, jail->setup.host_id) < 0)
		return -1;
	return take_fd(&fd);
}

/* The jail is in the sandbox's ipc namespace. A kernel without System V ipc leaves the zeros. */
static uint64_t ipc_bytes(void)
{
	struct shm_info segments = { 0 };
	struct msginfo queues = { 0 };
	struct seminfo sets = { 0 };

	shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
	msgctl(0, MSG_INFO, (struct msqid_ds *)&queues);
	semctl(0, 0, SEM_INFO, &sets);
	uint64_t objects = (uint64_t)segments.used_ids + (uint64_t)queues.msgpool +
	                   (uint64_t)queues.msgmap + (uint64_t)sets.semusz;
	return (segments.shm_rss + segments.shm_swp) * page_bytes() + (uint64_t)queues.msgtql +
	       (uint64_t)sets.semaem * SEMAPHORE_BYTES + objects * IPC_OBJECT_BYTES;
}

/* What belongs to the sandbox and to no one process, and can be weighed exactly. */
static uint64_t common_bytes(const struct jail *jail)
{
	uint64_t bytes = ipc_bytes() + tmpfs_bytes(jail->memfd_fd, INODE_BYTES);

	for (size_t i = 0; i < jail->spec->mounts.count; i++)
		bytes += tmpfs_bytes(jail->tmpfs_fds[i], INODE_BYTES);
	return bytes;
}

/* Returns what the member has mapped of any shared memory. */
static uint64_t weigh(const struct jail *jail, struct member *member, bool among_relatives)
{
	struct task *task = member->task;
	char text[4096];

	member->private_bytes = member->table_bytes = member->descriptor_slots = 0;
	if (member->may_borrow && among_relatives)
		return 0;
	proc_scan_peek(jail, member, "status", text, sizeof(text));
	uint64_t shared = kib_field(text, "RssShmem:");
	member->private_bytes = kib_field(text, "RssAnon:") + kib_field(text, "VmSwap:");
	member->table_bytes = kib_field(text, "VmPTE:") + member->threads * THREAD_BYTES;
	member->descriptor_slots = file_field(text, "FDSize:");
	if (task) {
		task->mapped_file_bytes = MAX(task->mapped_file_bytes, kib_field(text, "RssFile:"));
		task->mapped_shared_bytes = MAX(task->mapped_shared_bytes, shared);
	}
	if (among_relatives) {
		/* Slow, as it walks every page. The counters stand if a program withholds it. */
		proc_scan_peek(jail, member, "smaps_rollup", text, sizeof(text));
		if (*text)
			member->private_bytes =
				kib_field(text, "Pss_Anon:") + kib_field(text, "SwapPss:");
	}
	return shared;
}

static uint64_t read_by_census(struct jail *jail)
{
	const struct proc_scan *census = &jail->census;
	uint64_t private = 0, mapped_shared = 0;
	bool relatives = false;

	proc_scan_take(jail);
	/* Only a fork that has not gone on to exec shares private pages. */
	for (size_t i = 0; i < census->count; i++)
		relatives |= census->members[i].forked && census->count > 1;
	if (relatives)
		proc_scan_identify(jail);
	for (struct task *task = jail->tasks; task; task = task->next)
		task->memory_bytes = 0;
	for (struct member *member = census->members; member < census->members + census->count;
	     member++) {
		mapped_shared += weigh(jail, member, relatives);
		private += member->private_bytes + member->table_bytes;
		if (member->task)
			member->task->memory_bytes += member->private_bytes + member->table_bytes;
	}
	uint64_t common = common_bytes(jail);
	uint64_t regions = regions_read(jail, mapped_shared > 0, common + memory_disk_bytes(jail));
	return private + common + regions + buffers_read(jail, private + common + regions);
}

static uint64_t read_by_cgroup(struct jail *jail)
{
	uint64_t files = tmpfs_bytes(jail->disk_fd, INODE_BYTES), mapped;

	for (struct task *task = jail->tasks; task; task = task->next) {
		task->memory_bytes = cgroup_memory(task->cgroup_fd, files, &mapped);
		task->mapped_file_bytes = MAX(task->mapped_file_bytes, mapped);
	}
	return cgroup_memory(jail->cgroup_fd, MAX(files, tmpfs_bytes(jail->disk_fd, INODE_BYTES)),
	                     &mapped);
}

uint64_t memory_read(struct jail *jail)
{
	uint64_t (*read)(struct jail *) =
		jail_has(jail, CONTROLLER_MEMORY) ? read_by_cgroup : read_by_census;
	uint64_t bytes = read(jail);

	/* A page can be met twice when its sharers exit in the middle of a reading. */
	if (bytes > jail_limit(jail, LIMIT_MEMORY)) {
		uint64_t again = read(jail);
		bytes = MIN(bytes, again);
	}
	return bytes;
}

/* Without a memory cgroup these are the whole host's, since the sandbox was made. */
static uint64_t huge_faults(const struct jail *jail, const struct task *task)
{
	if (jail_has(jail, CONTROLLER_MEMORY))
		return cgroup_read(task->cgroup_fd, "memory.stat", "thp_fault_alloc ");
	return less(host_huge_faults(jail), jail->watch.huge_faults_at_start);
}

uint64_t memory_peak(const struct jail *jail, const struct task *task)
{
	/* ru_maxrss counts mapped files as well. Take off those that were seen; for those that were
	 * not, rely on each private page, small or huge, having cost a fault of its own. */
	uint64_t files =
		task->mapped_file_bytes + MAX(task->mapped_shared_bytes, task->disk_peak_bytes);
	uint64_t peak = less(task->largest_bytes, files), faulted = task->faulted_bytes;
	uint64_t huge_page_bytes = page_bytes() / 8 * page_bytes();

	if (peak > MIN(huge_page_bytes, jail_limit(jail, LIMIT_MEMORY))) {
		faulted += huge_faults(jail, task) * huge_page_bytes;
		if (jail_has(jail, CONTROLLER_MEMORY))
			peak = MIN(peak, cgroup_read(task->cgroup_fd, "memory.peak", "") ?: peak);
	}
	return MAX(task->result.peak_memory_bytes, MIN(peak, faulted));
}

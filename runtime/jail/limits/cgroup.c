/* cgroup.c - the sandbox's cgroup, and one inside it for each command. */
#include "jail/limits/cgroup.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

enum { FREEZE_WAIT_US = 2000000 };

/* tmpfs pages are charged here too, so the kernel caps the sum. The jail tells them apart. */
static int limit_memory(const struct jail *jail, struct error *err)
{
	uint64_t bytes = plus(jail_limit(jail, LIMIT_MEMORY), jail_limit(jail, LIMIT_DISK));
	int fd = jail->cgroup_fd;

	if (bytes != LIMIT_NONE && file_poke(fd, "memory.max", err, "%" PRIu64, bytes) < 0)
		return -1;
	/* The keeper has made sure that the file is missing only where there is no swap. */
	if (file_poke(fd, "memory.swap.max", err, "0") < 0 && err->errnum != ENOENT)
		return -1;
	return file_poke(fd, "cgroup.subtree_control", err, "+memory");
}

static int limit_cpu(const struct jail *jail, struct error *err)
{
	uint64_t millicores = jail_limit(jail, LIMIT_CPUS);
	uint64_t shares = jail_limit(jail, LIMIT_CPU_SHARES);

	if (millicores != LIMIT_NONE &&
	    file_poke(jail->cgroup_fd, "cpu.max", err, "%" PRIu64 " 100000", millicores * 100) < 0)
		return -1;
	if (shares == LIMIT_NONE)
		return 0;
	/* Docker's 1024 is the kernel's 100. */
	return file_poke(jail->cgroup_fd, "cpu.weight", err, "%" PRIu64,
	                 MIN(MAX(shares * 100 / 1024, 1), 10000));
}

static int limit_pids(const struct jail *jail, struct error *err)
{
	uint64_t count = jail_limit(jail, LIMIT_PIDS);

	return count == LIMIT_NONE ? 0
	                           : file_poke(jail->cgroup_fd, "pids.max", err, "%" PRIu64, count);
}

/* Every whole disk gets the limit: a file's device number does not tell which ones lie under it. */
static int limit_io(const struct jail *jail, struct error *err)
{
	uint64_t read = jail_limit(jail, LIMIT_IO_READ), write = jail_limit(jail, LIMIT_IO_WRITE);

	if (!jail_limits_io(jail))
		return 0;
	AUTO_CLOSEDIR DIR *disks = opendir("/sys/block");
	if (!disks)
		return error_errno(err, "list the disks in /sys/block");
	for (struct dirent *disk; (disk = file_next_entry(disks));) {
		char path[NAME_MAX + 8], number[32];
		snprintf(path, sizeof(path), "%s/dev", disk->d_name);
		if (file_peek(dirfd(disks), path, number, sizeof(number)) <= 0)
			continue;
		number[strcspn(number, "\n")] = '\0';
		if (file_poke(jail->cgroup_fd, "io.max", err, "%s rbps=%" PRIu64 " wbps=%" PRIu64,
		              number, read, write) < 0 &&
		    err->errnum != ENODEV)
			return -1;
	}
	return 0;
}

static const struct {
	enum controller controller;
	const char *name;
	int (*limit)(const struct jail *jail, struct error *err);
} controllers[] = {
	{ CONTROLLER_MEMORY, "memory", limit_memory },
	{ CONTROLLER_CPU, "cpu", limit_cpu },
	{ CONTROLLER_PIDS, "pids", limit_pids },
	{ CONTROLLER_IO, "io", limit_io },
};

static int make(int parent_fd, const char *name, struct error *err)
{
	int fd = mkdirat(parent_fd, name, 0700) < 0
	                 ? -1
	                 : openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? error_errno(err, "create a cgroup") : fd;
}

int cgroup_create(struct jail *jail, struct error *err)
{
	if (!jail->setup.controllers)
		return 0;
	jail->cgroup_fd = make(SETUP_CGROUP_FD, jail->order.name, err);
	if (jail->cgroup_fd < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++)
		if (jail_has(jail, controllers[i].controller) &&
		    controllers[i].limit(jail, err) < 0)
			return error_wrap(err, "limit %s", controllers[i].name);
	return 0;
}

struct task_name {
	char text[24];
};

static struct task_name name_of(const struct task *task)
{
	struct task_name name;

	snprintf(name.text, sizeof(name.text), "command-%u", task->number);
	return name;
}

int cgroup_add_task(const struct jail *jail, struct task *task, struct error *err)
{
	if (jail->cgroup_fd < 0)
		return 0;
	task->cgroup_fd = make(jail->cgroup_fd, name_of(task).text, err);
	if (task->cgroup_fd < 0)
		return -1;
	if (!jail_has(jail, CONTROLLER_MEMORY))
		return 0;
	return file_poke(task->cgroup_fd, "memory.oom.group", err, "1");
}

/* A process leaves its cgroup a moment after it has left its filter, so this can fail; the
 * directory then goes with the sandbox's. */
void cgroup_remove_task(const struct jail *jail, struct task *task)
{
	if (task->cgroup_fd >= 0)
		unlinkat(jail->cgroup_fd, name_of(task).text, AT_REMOVEDIR);
	close_slot(&task->cgroup_fd);
}

void cgroup_remove(struct jail *jail)
{
	AUTO_CLOSEDIR DIR *dir = jail->cgroup_fd < 0 ? NULL : file_open_dir(jail->cgroup_fd, ".");

	if (!dir)
		return;
	for (struct dirent *entry; (entry = file_next_entry(dir));)
		if (entry->d_type == DT_DIR)
			unlinkat(jail->cgroup_fd, entry->d_name, AT_REMOVEDIR);
	unlinkat(SETUP_CGROUP_FD, jail->order.name, AT_REMOVEDIR);
}

uint64_t cgroup_read(int cgroup_fd, const char *file, const char *key)
{
	char text[4096];

	file_peek(cgroup_fd, file, text, sizeof(text));
	return file_field(text, key);
}

uint64_t cgroup_memory(int cgroup_fd, uint64_t files_bytes, uint64_t *mapped_bytes)
{
	char text[4096];

	/* One file, for figures of one moment. "kernel" is missing before Linux 5.18. */
	file_peek(cgroup_fd, "memory.stat", text, sizeof(text));
	uint64_t slab = file_field(text, "slab ");
	uint64_t kernel = MAX(file_field(text, "kernel "), slab + file_field(text, "pagetables "));

	*mapped_bytes = file_field(text, "file_mapped ");
	return file_field(text, "anon ") + file_field(text, "sock ") +
	       less(file_field(text, "shmem ") +
	                    less(kernel, file_field(text, "slab_reclaimable ")),
	            files_bytes);
}

void cgroup_kill(const struct task *task)
{
	struct error ignored;

	file_poke(task->cgroup_fd, "cgroup.kill", &ignored, "1");
}

void cgroup_freeze(const struct jail *jail, bool frozen)
{
	uint64_t deadline_us = clock_now_us() + FREEZE_WAIT_US;
	AUTO_CLOSE int events_fd = openat(jail->cgroup_fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	struct error ignored;
	char text[128] = "";

	if (file_poke(jail->cgroup_fd, "cgroup.freeze", &ignored, "%d", frozen) < 0 || !frozen)
		return;
	/* The kernel spaces its notices 10 ms apart, so look again sooner. */
	while (pread(events_fd, text, sizeof(text) - 1, 0) > 0 && !file_field(text, "frozen ") &&
	       clock_now_us() < deadline_us)
		poll(&(struct pollfd){ .fd = events_fd, .events = POLLPRI }, 1, 1);
}

/* cgroup.c - the sandbox's cgroup, and one inside it for each command. */
#include "jail/limits/cgroup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/file.h"

/* tmpfs pages are charged here too, so the kernel caps the sum. The jail tells them apart. */
int cgroup_limit_memory(const struct jail *jail, struct error *err)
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
	{ CONTROLLER_MEMORY, "memory", cgroup_limit_memory },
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

	snprintf(name.text, sizeof(name.text), "command-%u", task->id);
	return name;
}

int cgroup_add_task(const struct jail *jail, struct task *task, struct error *err)
{
	if (jail->cgroup_fd < 0)
		return 0;
	task->cgroup_fd = make(jail->cgroup_fd, name_of(task).text, err);
	if (task->cgroup_fd < 0)
		return -1;
	if (!jail_has(jail, CONTROLLER_MEMORY) || jail->spec->memory_ends_process)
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

uint64_t cgroup_read(struct jail *jail, int cgroup_fd, const char *file, const char *key)
{
	uint64_t value = 0;
	struct error err;

	if (file_read_number(cgroup_fd, file, key, &value, &err) < 0)
		jail_fail(jail, &err);
	return value;
}

/* The pages and inodes of the sandbox's disk, which the kernel charges as memory. */
static int weigh_files(const struct jail *jail, uint64_t *bytes, struct error *err)
{
	enum { INODE_BYTES = 1024 };
	struct statfs disk;

	if (fstatfs(jail->disk_fd, &disk) < 0)
		return error_errno(err, "weigh the sandbox's disk");
	*bytes = MAX(*bytes, (disk.f_blocks - disk.f_bfree) * (uint64_t)disk.f_bsize +
	                             (disk.f_files - disk.f_ffree) * INODE_BYTES);
	return 0;
}

int cgroup_parse_memory(const char *text, uint64_t files_bytes, uint64_t *out, struct error *err)
{
	enum { ANON, SOCK, SHMEM, SLAB, RECLAIMABLE, TABLES, COUNT };
	static const char *const keys[COUNT] = {
		"anon ", "sock ", "shmem ", "slab ", "slab_reclaimable ", "pagetables "
	};
	uint64_t value[COUNT], kernel;

	for (int i = 0; i < COUNT; i++)
		if (file_field(text, keys[i], &value[i]) < 0)
			return error_set(err, ERROR_SYSTEM, "memory.stat lacks %s", keys[i]);
	if (file_field(text, "kernel ", &kernel) < 0) /* before Linux 5.18 */
		kernel = value[SLAB] + value[TABLES];
	*out = value[ANON] + value[SOCK] +
	       less(value[SHMEM] + less(kernel, value[RECLAIMABLE]), files_bytes);
	return 0;
}

uint64_t cgroup_memory(struct jail *jail, int cgroup_fd)
{
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t files_bytes = 0, bytes = 0;
	struct error err;

	/* Files may grow or shrink meanwhile, so the larger of two weights is taken off. */
	if (weigh_files(jail, &files_bytes, &err) < 0 ||
	    file_read(cgroup_fd, "memory.stat", MIB(1), &text, &err) < 0 ||
	    weigh_files(jail, &files_bytes, &err) < 0 ||
	    cgroup_parse_memory(text.data, files_bytes, &bytes, &err) < 0)
		jail_fail(jail, &err);
	return bytes;
}

uint64_t cgroup_refused_forks(struct jail *jail)
{
	return jail_has(jail, CONTROLLER_PIDS)
	               ? cgroup_read(jail, jail->cgroup_fd, "pids.events", "max ")
	               : 0;
}

void cgroup_write(struct jail *jail, int cgroup_fd, const char *file, int value)
{
	struct error err;

	if (file_poke(cgroup_fd, file, &err, "%d", value) < 0)
		jail_fail(jail, &err);
}

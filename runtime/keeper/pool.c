/* pool.c - the caps on all of a user's sandboxes together. */
#include "keeper/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/tree.h"
#include "keeper/jails.h"

#define POOL_PREFIX "tuckbox.pool-"

static const struct {
	enum controller controller;
	const char *name,
		*file; /* a kernel can be built with a controller, and without its limit */
} controllers[] = {
	{ CONTROLLER_MEMORY, "memory", "memory.max" },
	{ CONTROLLER_CPU, "cpu", "cpu.max" },
	{ CONTROLLER_PIDS, "pids", "pids.max" },
	{ CONTROLLER_IO, "io", "io.max" },
};

static int enter_anything(void *context, const struct tree_entry *entry, struct error *err)
{
	(void)context, (void)entry, (void)err;
	return 0;
}

/* The kernel refuses while a process is in it. */
static int remove_if_empty(void *context, const struct tree_entry *entry, struct error *err)
{
	(void)context, (void)err;
	unlinkat(entry->dir_fd, entry->name, AT_REMOVEDIR);
	return 0;
}

static void remove_cgroup(int parent_fd, const char *name)
{
	const struct tree_visitor remover = { .enter = enter_anything, .leave = remove_if_empty };
	struct error ignored;

	tree_walk(parent_fd, name, &remover, &ignored);
}

/* A keeper and its jails hold an flock on their pool. */
static void remove_abandoned_pools(int base_fd)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(base_fd, ".");

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		if (strncmp(entry->d_name, POOL_PREFIX, strlen(POOL_PREFIX)) != 0)
			continue;
		AUTO_CLOSE int fd = openat(base_fd, entry->d_name, O_RDONLY | O_CLOEXEC);
		if (flock(fd, LOCK_EX | LOCK_NB) == 0)
			remove_cgroup(base_fd, entry->d_name);
	}
}

static const char *pool_name(struct keeper *keeper)
{
	return arena_format(&keeper->arena, POOL_PREFIX "%016" PRIx64, keeper->id);
}

/* Where swap is not accounted, a hog would live on in it; the watchdog counts swap. */
static bool can_forbid_swap(int pool_fd)
{
	struct sysinfo host;

	return faccessat(pool_fd, "memory.swap.max", F_OK, 0) == 0 ||
	       (sysinfo(&host) == 0 && host.totalswap == 0);
}

/* One by one, since a write that names a missing controller enables none. */
static void enable_controllers(struct keeper *keeper)
{
	struct error ignored;

	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		const char *name = controllers[i].name;
		if (file_poke(keeper->base_fd, "cgroup.subtree_control", &ignored, "+%s", name) <
		            0 ||
		    faccessat(keeper->pool_fd, controllers[i].file, F_OK, 0) < 0 ||
		    (controllers[i].controller == CONTROLLER_MEMORY &&
		     !can_forbid_swap(keeper->pool_fd)) ||
		    file_poke(keeper->pool_fd, "cgroup.subtree_control", &ignored, "+%s", name) < 0)
			continue;
		keeper->facts.controllers |= controllers[i].controller;
	}
}

static int create_cgroup(struct keeper *keeper, struct error *err)
{
	const char *name = pool_name(keeper);

	flock(keeper->base_fd, LOCK_EX);
	remove_abandoned_pools(keeper->base_fd);
	if (mkdirat(keeper->base_fd, name, 0700) == 0)
		keeper->pool_fd = openat(keeper->base_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (keeper->pool_fd < 0 || flock(keeper->pool_fd, LOCK_EX) < 0)
		return error_errno(err, "create a cgroup in %s", keeper->facts.cgroup);
	flock(keeper->base_fd, LOCK_UN);
	enable_controllers(keeper);
	return 0;
}

int pool_create(struct keeper *keeper, struct error *err)
{
	keeper->shared_usage_fd = memfd_create("shared_usage", MFD_CLOEXEC);
	if (keeper->shared_usage_fd < 0 ||
	    ftruncate(keeper->shared_usage_fd, sizeof(struct shared_usage)) < 0)
		return error_errno(err, "create the shared usage");
	keeper->shared_usage = mmap(NULL, sizeof(struct shared_usage), PROT_READ | PROT_WRITE,
	                            MAP_SHARED, keeper->shared_usage_fd, 0);
	if (keeper->shared_usage == MAP_FAILED)
		return error_errno(err, "map the shared usage");
	return keeper->base_fd < 0 ? 0 : create_cgroup(keeper, err);
}

static int write_cap(int pool_fd, const char *file, uint64_t value, struct error *err)
{
	if (!value)
		return file_poke(pool_fd, file, err, "max");
	return file_poke(pool_fd, file, err, "%" PRIu64, value);
}

static int set_caps(struct keeper *keeper, const struct pool *pool, struct error *err)
{
	bool has_memory = keeper->facts.controllers & CONTROLLER_MEMORY;
	bool has_cpu = keeper->facts.controllers & CONTROLLER_CPU;
	/* The kernel's period is 100 ms, and its least quota 1 ms. */
	uint64_t quota_us = pool->millicores ? MAX(pool->millicores * 100, 1000) : 0;

	keeper->shared_usage->memory_cap_bytes = has_memory ? 0 : pool->memory_bytes;
	keeper->shared_usage->millicores = has_cpu ? 0 : pool->millicores;
	if ((has_memory && write_cap(keeper->pool_fd, "memory.max", pool->memory_bytes, err) < 0) ||
	    (has_cpu && write_cap(keeper->pool_fd, "cpu.max", quota_us, err) < 0))
		return error_wrap(err, "set the caps of [resources]");
	return 0;
}

int pool_apply(struct keeper *keeper, const struct pool *pool, struct error *err)
{
	AUTO_BUFFER struct buffer old = { 0 };
	AUTO_BUFFER struct buffer new = { 0 };
	struct wire old_wire = wire_writer(&old), new_wire = wire_writer(&new);
	struct pool wanted = *pool;

	wanted.cgroup = NULL; /* a keeper has one for life */
	wire_pool(&old_wire, &keeper->pool);
	wire_pool(&new_wire, &wanted);
	if (keeper->has_pool && buffer_equals(&old, &new))
		return 0;
	if (set_caps(keeper, &wanted, err) < 0)
		return -1;
	keeper->pool = wanted;
	keeper->has_pool = true;
	return 1;
}

void pool_sweep(const struct keeper *keeper)
{
	AUTO_CLOSEDIR DIR *dir = keeper->pool_fd < 0 ? NULL : file_open_dir(keeper->pool_fd, ".");

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (entry->d_type == DT_DIR && !jails_has_name(keeper, entry->d_name))
			remove_cgroup(keeper->pool_fd, entry->d_name);
}

void pool_remove(struct keeper *keeper)
{
	if (keeper->pool_fd >= 0)
		remove_cgroup(keeper->base_fd, pool_name(keeper));
}

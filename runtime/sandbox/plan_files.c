/* plan_files.c - the small files that tell a program who and where it is, and what it may use. */
#include <inttypes.h>

#include "sandbox/planner.h"

static void add(const struct planner *planner, const char *path, const char *text,
                bool keep_content)
{
	*LIST_ADD(planner->arena, &planner->plan->spec.files) =
		(struct inner_file){ path, text, keep_content };
}

static void add_names(const struct planner *planner)
{
	add(planner, "/etc/passwd",
	    arena_format(planner->arena, PLAN_USER ":x:%d:%d::" PLAN_HOME ":/bin/sh\n", PLAN_UID,
	                 PLAN_GID),
	    true);
	add(planner, "/etc/group", arena_format(planner->arena, PLAN_USER ":x:%d:\n", PLAN_GID),
	    true);
	add(planner, "/etc/hostname", PLAN_HOSTNAME "\n", false);
	add(planner, "/etc/hosts",
	    "127.0.0.1 localhost\n"
	    "::1 localhost ip6-localhost ip6-loopback\n"
	    "127.0.1.1 " PLAN_HOSTNAME "\n",
	    false);
}

/* Where libc counts cores, and where runtimes that know of containers look for their limits. */
static void add_sizes(const struct planner *planner)
{
	struct arena *arena = planner->arena;
	uint64_t millicores = planner->plan->limits.value[LIMIT_CPUS];

	add(planner, "/sys/devices/system/cpu/online",
	    planner->threads > 1 ? arena_format(arena, "0-%" PRIu64 "\n", planner->threads - 1)
	                         : "0\n",
	    false);
	add(planner, "/sys/fs/cgroup/memory.max",
	    arena_format(arena, "%" PRIu64 "\n", planner->memory_bytes), false);
	add(planner, "/sys/fs/cgroup/cpu.max",
	    limit_in_force(millicores)
	            ? arena_format(arena, "%" PRIu64 " 100000\n", millicores * 100)
	            : "max 100000\n",
	    false);
}

void planner_files(const struct planner *planner)
{
	const struct inner_files *hooks = &planner->plan->language.files;

	add_names(planner);
	add_sizes(planner);
	for (size_t i = 0; i < hooks->count; i++)
		*LIST_ADD(planner->arena, &planner->plan->spec.files) = hooks->items[i];
}

/* plan_files.c - the small files that tell a program who and where it is, and what it may use. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cores.h"
#include "sandbox/planner.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define CGROUP_DIR "/sys/fs/cgroup"
#define LOOPBACK_DIR "/sys/class/net/lo"

/* The same in every sandbox, as the host name is, so it tells nothing of the host. */
#define MACHINE_ID "7475636b626f4878a07475636b626f78"

static const struct inner_file machine_files[] = {
	{ .path = CPU_DIR "/offline", .text = "\n" },
	{ .path = CGROUP_DIR "/cgroup.controllers", .text = "cpuset cpu memory pids\n" },
	{ .path = CGROUP_DIR "/memory.current", .text = "0\n" }, /* the jail keeps it up to date */
	{ .path = CGROUP_DIR "/memory.high", .text = "max\n" },
	{ .path = CGROUP_DIR "/memory.swap.max", .text = "0\n" },
	{ .path = LOOPBACK_DIR "/address", .text = "00:00:00:00:00:00\n" },
	{ .path = LOOPBACK_DIR "/ifindex", .text = "1\n" },
	{ .path = LOOPBACK_DIR "/mtu", .text = "65536\n" },
	{ .path = LOOPBACK_DIR "/operstate", .text = "unknown\n" },
	{ .path = LOOPBACK_DIR "/type", .text = "772\n" },
	{ .path = "/sys/block", .text = NULL },
};

static void add(const struct planner *planner, const char *path, const char *text,
                bool keep_content)
{
	*LIST_ADD(planner->arena, &planner->plan->spec.files) =
		(struct inner_file){ .path = path, .text = text, .keep_content = keep_content };
}

void planner_append_to_file(const struct planner *planner, const char *path, const char *text)
{
	const struct inner_files *files = &planner->plan->spec.files;

	for (size_t i = 0; i < files->count; i++) {
		struct inner_file *file = &files->items[i];
		if (file->text && strcmp(file->path, path) == 0) {
			file->text = arena_format(planner->arena, "%s%s", file->text, text);
			return;
		}
	}
	add(planner, path, text, false);
}

static void add_account(const struct planner *planner)
{
	const struct spec *spec = &planner->plan->spec;

	add(planner, "/etc/passwd",
	    arena_format(planner->arena, PLAN_USER ":x:%u:%u::" PLAN_HOME ":/bin/sh\n", spec->uid,
	                 spec->gid),
	    true);
	add(planner, "/etc/group", arena_format(planner->arena, PLAN_USER ":x:%u:\n", spec->gid),
	    true);
}

static void add_host_names(const struct planner *planner)
{
	const struct strings *hosts = &planner->request->hosts;

	add(planner, "/etc/hostname", PLAN_HOSTNAME "\n", false);
	add(planner, "/etc/hosts",
	    "127.0.0.1 localhost\n"
	    "::1 localhost ip6-localhost ip6-loopback\n" SPEC_HOSTNAME_ADDRESS " " PLAN_HOSTNAME
	    "\n",
	    false);
	for (size_t i = 0; i < hosts->count; i++)
		planner_append_to_file(planner, "/etc/hosts",
		                       arena_format(planner->arena, "%s\n", hosts->items[i]));
}

static void add_line(const struct planner *planner, const char *dir, const char *name,
                     const char *line)
{
	*LIST_ADD(planner->arena, &planner->plan->spec.files) =
		(struct inner_file){ .path = arena_format(planner->arena, "%s/%s", dir, name),
		                     .text = arena_format(planner->arena, "%s\n", line) };
}

static const char *limit_text(struct arena *arena, uint64_t value, uint64_t factor)
{
	return limit_in_force(value) ? arena_format(arena, "%" PRIu64, value * factor) : "max";
}

/* As in 0-3,8. */
static const char *as_list(struct arena *arena, const cpu_set_t *cores)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, "");
	for (int core = 0; core < CPU_SETSIZE; core++) {
		int first = core;
		if (!CPU_ISSET(core, cores))
			continue;
		while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, cores))
			core++;
		buffer_format(&text, "%s%d", text.size ? "," : "", first);
		if (core > first)
			buffer_format(&text, "-%d", core);
	}
	return arena_text(arena, text.data);
}

/* Words of 32 bits in hexadecimal, the highest first. */
static const char *as_mask(struct arena *arena, const cpu_set_t *cores)
{
	const char *text = "";

	for (int base = 0, left = CPU_COUNT(cores); left > 0; base += 32) {
		uint32_t word = 0;
		for (int bit = 0; bit < 32; bit++)
			word |= (uint32_t)(CPU_ISSET(base + bit, cores) != 0) << bit;
		left -= __builtin_popcount(word);
		text = arena_format(arena, "%08x%s%s", word, *text ? "," : "", text);
	}
	return text;
}

/* One package, with one thread to a core. */
static void add_core(const struct planner *planner, int core, const char *package_mask)
{
	struct arena *arena = planner->arena;
	const char *dir = arena_format(arena, CPU_DIR "/cpu%d/topology", core);
	const char *number = arena_format(arena, "%d", core);
	cpu_set_t alone;

	CPU_ZERO(&alone);
	CPU_SET(core, &alone);
	add_line(planner, dir, "core_id", number);
	add_line(planner, dir, "physical_package_id", "0");
	add_line(planner, dir, "core_siblings", package_mask);
	add_line(planner, dir, "thread_siblings", as_mask(arena, &alone));
	add_line(planner, dir, "thread_siblings_list", number);
}

static void add_cores(const struct planner *planner)
{
	struct arena *arena = planner->arena;
	cpu_set_t cores;

	if (cores_first(0, planner->plan->spec.cores, &cores) < 0)
		CPU_SET(0, &cores);
	const char *list = as_list(arena, &cores), *mask = as_mask(arena, &cores);

	/* A program may run on any of the host's, and index an array by what sched_getcpu says. */
	add_line(planner, CPU_DIR, "possible",
	         arena_format(arena, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1));
	add_line(planner, CPU_DIR, "present", list);
	add_line(planner, CPU_DIR, "online", list);
	add_line(planner, CGROUP_DIR, "cpuset.cpus.effective", list);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores))
			add_core(planner, core, mask);
}

/* The jail gives /proc and the system calls that tell sizes the same figures. */
static void add_machine(const struct planner *planner)
{
	struct arena *arena = planner->arena;
	struct spec *spec = &planner->plan->spec;
	const uint64_t *limits = planner->plan->limits.value;

	spec->cores = (uint32_t)planner->threads;
	spec->memory_bytes = planner->memory_bytes;
	for (size_t i = 0; i < ARRAY_SIZE(machine_files); i++)
		*LIST_ADD(arena, &spec->files) = machine_files[i];
	add_cores(planner);
	add_line(planner, CGROUP_DIR, "memory.max", limit_text(arena, spec->memory_bytes, 1));
	add_line(planner, CGROUP_DIR, "pids.max", limit_text(arena, limits[LIMIT_PIDS], 1));
	add_line(planner, CGROUP_DIR, "cpu.max",
	         arena_format(arena, "%s 100000", limit_text(arena, limits[LIMIT_CPUS], 100)));
}

void planner_files(const struct planner *planner)
{
	const struct plan *plan = planner->plan;
	const struct inner_files *hooks = &plan->language.files;

	/* A bare image keeps its own accounts, so that `useradd -u 1000` works in it. */
	if (planner->request->layout == LAYOUT_WORKSPACE)
		add_account(planner);
	else if (planner->request->layout == LAYOUT_BARE && !plan->spec.writable &&
	         strcmp(plan->command.workdir, "/") != 0)
		add(planner, plan->command.workdir, NULL, false);
	if (planner->request->layout == LAYOUT_WORKSPACE)
		add(planner, "/etc/machine-id", MACHINE_ID "\n", false);
	add_host_names(planner);
	add_machine(planner);
	for (size_t i = 0; i < hooks->count; i++)
		*LIST_ADD(planner->arena, &planner->plan->spec.files) = hooks->items[i];
	for (size_t i = 0; i < planner->request->files.count; i++)
		*LIST_ADD(planner->arena, &planner->plan->spec.files) =
			planner->request->files.items[i];
}

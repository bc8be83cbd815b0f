/* system.c - the documents behind version, info and stats. */
#include "docker/container/system.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "catalog/architecture.h"
#include "docker/container/control.h"
#include "docker/container/images.h"
#include "docker/container/listing.h"
#include "docker/container/resources.h"
#include "docker/notation.h"

static json_int_t host_memory_bytes(void)
{
	return (json_int_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
}

json_t *system_version(void)
{
	struct utsname host;

	uname(&host);
	return json_pack("{s{ss} s[{ss ss s{ss ss ss ss ss ss}}] ss ss ss ss ss ss ss ss}",
	                 "Platform", "Name", "tuckbox " TUCKBOX_VERSION, "Components", "Name",
	                 "Engine", "Version", DOCKER_VERSION, "Details", "ApiVersion", API_VERSION,
	                 "MinAPIVersion", API_MIN_VERSION, "GitCommit", DOCKER_BUILD, "Os", "linux",
	                 "Arch", architecture_native()->oci, "Experimental", "false", "Version",
	                 DOCKER_VERSION, "ApiVersion", API_VERSION, "MinAPIVersion",
	                 API_MIN_VERSION, "GitCommit", DOCKER_BUILD, "GoVersion", "", "Os", "linux",
	                 "Arch", architecture_native()->oci, "KernelVersion", host.release);
}

static void add_counts(json_t *info, const struct containers *containers, const json_t *images)
{
	json_int_t all = (json_int_t)containers->count, running = 0, paused = 0;

	for (size_t i = 0; i < containers->count; i++) {
		running += container_is_running(&containers->items[i]);
		paused += containers->items[i].state.paused;
	}
	json_object_update_new(
		info, json_pack("{sI sI sI sI sI}", "Containers", all, "ContainersRunning",
	                        running - paused, "ContainersPaused", paused, "ContainersStopped",
	                        all - running, "Images", (json_int_t)json_array_size(images)));
}

json_t *system_info(struct store *store, struct error *err)
{
	AUTO_CONTAINERS struct containers containers = { 0 };
	json_auto_t *images = listing_containers(store, true, 0, NULL, &containers, err) < 0
	                              ? NULL
	                              : images_list(store, NULL, err);
	struct utsname host;

	if (!images)
		return NULL;
	uname(&host);

	json_t *info = json_pack(
		"{ss ss ss ss ss ss ss si sI so so ss ss s{s{}} s[ss] s{ss}}", "ID", "tuckbox",
		"ServerVersion", DOCKER_VERSION, "Driver", "overlayfs", "OperatingSystem",
		"tuckbox " TUCKBOX_VERSION, "OSType", "linux", "Architecture", host.machine,
		"KernelVersion", host.release, "NCPU", (int)sysconf(_SC_NPROCESSORS_ONLN),
		"MemTotal", host_memory_bytes(), "Name", document_string(host.nodename),
		"DockerRootDir", document_string(store->path), "LoggingDriver", "json-file",
		"DefaultRuntime", "tuckbox", "Runtimes", "tuckbox", "SecurityOptions",
		"name=seccomp,profile=builtin", "name=rootless", "Swarm", "LocalNodeState",
		"inactive");
	static const char *const abilities[] = { "MemoryLimit", "SwapLimit", "CpuCfsPeriod",
		                                 "CpuCfsQuota", "CPUShares", "PidsLimit" };
	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++)
		json_object_set_new(info, abilities[i], json_true());
	add_counts(info, &containers, images);
	return info;
}

/* Adds up all interfaces but loopback. */
static void measure_traffic(int root_fd, struct stats *out)
{
	AUTO_CLOSE int fd = file_open_beneath(root_fd, "proc/1/net/dev", O_RDONLY, 0);
	AUTO_BUFFER struct buffer text = { 0 };

	out->has_network = true;
	if (fd < 0 || file_read_fd(fd, 1 << 16, &text, &(struct error){ 0 }) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, ":");
		for (size_t i = 0; line && !strstr(name, " lo") && i < TRAFFIC_COUNT; i++)
			out->traffic[i] += strtoull(line, &line, 10);
	}
}

static int measure(const struct container *container, struct stats *out, struct error *err)
{
	struct store *store = container->store;
	AUTO_CLOSE int monitor = -1; /* declared first, so that it is closed last */
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	struct rlimit_settings rlimits = { 0 };
	struct command main;
	struct limits limits;

	monitor = control_borrow(container, false, &sandbox, &main, err);
	if (monitor < 0 || sandbox_usage(&sandbox, &out->usage, err) < 0)
		return err->kind == ERROR_BUSY || err->errnum == EPIPE ? 0
		                                                       : -1; /* it is not running */
	if (resources_resolve(&store->arena, &store->settings, &container->config, &limits,
	                      &rlimits, err) < 0)
		return -1;
	if (strcmp(container->config.network, "bridge") == 0)
		measure_traffic(sandbox.root_fd, out);
	out->limit_bytes = limit_in_force(limits.value[LIMIT_MEMORY])
	                           ? limits.value[LIMIT_MEMORY]
	                           : (uint64_t)host_memory_bytes();
	return 0;
}

int system_sample(const struct container *container, struct stats *out, struct error *err)
{
	struct store own = { .settings = container->store->settings };
	struct container sampled = *container;

	/* Samples may be taken for ever, so each has an arena of its own. */
	sampled.store = &own;
	*out = (struct stats){ 0 };
	int status = measure(&sampled, out, err);
	arena_free(&own.arena);
	out->clock_us = clock_now_us();
	out->time_ns = time_now_ns();
	return status;
}

static json_t *cpu_stats(const struct stats *sample)
{
	json_int_t cpus = sysconf(_SC_NPROCESSORS_ONLN);

	if (!sample->time_ns)
		return json_pack("{s{si}}", "cpu_usage", "total_usage", 0);
	return json_pack("{s{sI} sI sI}", "cpu_usage", "total_usage",
	                 (json_int_t)sample->usage.cpu_us * 1000, "system_cpu_usage",
	                 (json_int_t)sample->clock_us * 1000 * cpus, "online_cpus", cpus);
}

static json_t *network_stats(const struct stats *sample)
{
	static const char *const names[] = { "bytes", "packets", "errors", "dropped" };
	AUTO_ARENA struct arena arena = { 0 };
	json_t *networks = sample->has_network ? json_object() : NULL;

	for (size_t i = 0; networks && i < ARRAY_SIZE(names); i++) {
		document_set(networks, arena_format(&arena, "eth0.rx_%s", names[i]),
		             json_integer((json_int_t)sample->traffic[TRAFFIC_RECEIVED + i]));
		document_set(networks, arena_format(&arena, "eth0.tx_%s", names[i]),
		             json_integer((json_int_t)sample->traffic[TRAFFIC_SENT + i]));
	}
	return networks;
}

json_t *system_stats(const struct container *container, const struct stats *sample,
                     const struct stats *earlier)
{
	return json_pack(
		"{ss+ ss ss ss s{sI} s{} so so s{sI sI s{}} so*}", "name", "/", container->name,
		"id", container->id, "read", time_format(sample->time_ns).text, "preread",
		earlier->time_ns ? time_format(earlier->time_ns).text : TIME_NEVER, "pids_stats",
		"current", (json_int_t)sample->usage.pids, "blkio_stats", "cpu_stats",
		cpu_stats(sample), "precpu_stats", cpu_stats(earlier), "memory_stats", "usage",
		(json_int_t)sample->usage.memory_bytes, "limit", (json_int_t)sample->limit_bytes,
		"stats", "networks", network_stats(sample));
}

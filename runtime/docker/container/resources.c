/* resources.c - a container's HostConfig as tuckbox's limits. */
#include "docker/container/resources.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "docker/notation.h"
#include "sandbox/plan.h"

enum { DEFAULT_CPU_PERIOD_US = 100000, DEFAULT_LOG_BYTES = 32 << 20, MIN_LOG_BYTES = 4096 };

static const char *const rlimit_names[RLIM_NLIMITS] = {
	[RLIMIT_CORE] = "core",         [RLIMIT_CPU] = "cpu",
	[RLIMIT_DATA] = "data",         [RLIMIT_FSIZE] = "fsize",
	[RLIMIT_LOCKS] = "locks",       [RLIMIT_MEMLOCK] = "memlock",
	[RLIMIT_MSGQUEUE] = "msgqueue", [RLIMIT_NICE] = "nice",
	[RLIMIT_NOFILE] = "nofile",     [RLIMIT_NPROC] = "nproc",
	[RLIMIT_RSS] = "rss",           [RLIMIT_RTPRIO] = "rtprio",
	[RLIMIT_RTTIME] = "rttime",     [RLIMIT_SIGPENDING] = "sigpending",
	[RLIMIT_STACK] = "stack",
};

/* Docker writes "no limit" as 0 or -1. */
static uint64_t given(int64_t value)
{
	return value > 0 ? (uint64_t)value : 0;
}

static uint64_t lower(uint64_t a, uint64_t b)
{
	return !a || (b && b < a) ? b : a;
}

static uint64_t millicores_of(const struct resources *resources)
{
	uint64_t period_us = given(resources->cpu_period_us) ?: DEFAULT_CPU_PERIOD_US;
	uint64_t quota_us = lower(given(resources->cpu_quota_us), UINT32_MAX);
	uint64_t by_quota = given(resources->cpu_quota_us) ? quota_us * 1000 / period_us ?: 1 : 0;

	return lower((given(resources->nano_cpus) + 999999) / 1000000, by_quota);
}

static int add_ulimit(struct arena *arena, const struct ulimit *ulimit, struct limits *asked,
                      struct rlimit_settings *rlimits, struct error *err)
{
	const char *name = ulimit->name;
	struct rlimit_setting setting = { .soft = (uint64_t)ulimit->soft,
		                          .hard = (uint64_t)ulimit->hard };
	struct rlimit own;

	while (!rlimit_names[setting.resource] || strcmp(rlimit_names[setting.resource], name) != 0)
		if (++setting.resource == RLIM_NLIMITS)
			return error_set(err, ERROR_INVALID, "invalid ulimit type: %.64s", name);
	if (setting.soft > setting.hard)
		return error_set(err, ERROR_INVALID,
		                 "ulimit soft limit must be less than or equal to hard limit: %s",
		                 name);
	/* Clients ask for plenty, which Docker's daemon can grant. The jail lowers the others. */
	if (setting.resource == RLIMIT_NOFILE && getrlimit(RLIMIT_NOFILE, &own) == 0) {
		setting.soft = MIN(setting.soft, own.rlim_max);
		asked->value[LIMIT_OPEN_FILES] = setting.hard = MIN(setting.hard, own.rlim_max);
	}
	if (setting.resource == RLIMIT_NPROC)
		asked->value[LIMIT_PIDS] = lower(asked->value[LIMIT_PIDS], given(ulimit->soft));
	else
		*LIST_ADD(arena, rlimits) = setting;
	return 0;
}

static int read_asked(struct arena *arena, const struct resources *resources, struct limits *asked,
                      struct rlimit_settings *rlimits, struct error *err)
{
	const char *disk = resources->disk_size;
	int64_t disk_bytes = 0;

	if (*disk && size_parse(disk, &disk_bytes, err) < 0)
		return -1;
	*asked = (struct limits){ {
		[LIMIT_MEMORY] = given(resources->memory_bytes),
		[LIMIT_DISK] = (uint64_t)disk_bytes,
		[LIMIT_CPUS] = millicores_of(resources),
		[LIMIT_CPU_SHARES] = given(resources->cpu_shares),
		[LIMIT_PIDS] = given(resources->pids),
		[LIMIT_IO_READ] = given(resources->read_bps),
		[LIMIT_IO_WRITE] = given(resources->write_bps),
	} };
	for (size_t i = 0; i < resources->ulimits.count; i++)
		if (add_ulimit(arena, &resources->ulimits.items[i], asked, rlimits, err) < 0)
			return -1;
	return 0;
}

int resources_resolve(struct arena *arena, const struct settings *settings,
                      const struct container_config *config, struct limits *limits,
                      struct rlimit_settings *rlimits, struct error *err)
{
	static const enum limit open_ended[] = { LIMIT_MEMORY, LIMIT_DISK, LIMIT_PIDS, LIMIT_CPUS,
		                                 LIMIT_CPU_TIME };
	struct limits ceilings = { 0 }, asked;

	if (read_asked(arena, &config->resources, &asked, rlimits, err) < 0)
		return -1;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (asked.value[limit] && asked.value[limit] < limit_rows[limit].least)
			return error_set(err, ERROR_INVALID, "the least %s limit is %s",
			                 limit_rows[limit].option,
			                 limit_format(limit, limit_rows[limit].least).text);
	for (size_t i = 0; i < ARRAY_SIZE(open_ended); i++)
		ceilings.value[open_ended[i]] = settings->ceilings.value[open_ended[i]];
	return plan_limits(settings, &ceilings, &asked, limits, err);
}

int resources_log_bytes(const struct settings *settings, const struct container_config *config,
                        uint64_t *out, struct error *err)
{
	const char *size = config->resources.log_max_size, *files = config->resources.log_max_files;
	int64_t bytes = DEFAULT_LOG_BYTES, count = 1;

	if (*size && size_parse(size, &bytes, err) < 0)
		return error_wrap(err, "max-size");
	if (*files && (!integer_parse(files, &count) || count < 1))
		return error_set(err, ERROR_INVALID, "max-file cannot be less than 1");
	if (__builtin_mul_overflow(bytes, count, out))
		*out = LIMIT_NONE;
	*out = lower(*out > MIN_LOG_BYTES ? *out : MIN_LOG_BYTES,
	             settings->ceilings.value[LIMIT_OUTPUT]);
	if (strcmp(config->log_driver, "none") == 0)
		*out = 0;
	return 0;
}

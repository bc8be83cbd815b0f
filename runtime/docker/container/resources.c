/* resources.c - a container's HostConfig as tuckbox's limits. */
#include "docker/container/resources.h"

#include <string.h>
#include <sys/resource.h>

#include "docker/notation.h"
#include "sandbox/plan.h"

enum { STANDARD_CPU_PERIOD_US = 100000, STANDARD_LOG_BYTES = 32 << 20, MIN_LOG_BYTES = 4096 };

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
static uint64_t said(const json_t *document, const char *path)
{
	int64_t value = document_integer(document, path);

	return value > 0 ? (uint64_t)value : 0;
}

static uint64_t lower(uint64_t a, uint64_t b)
{
	return !a || (b && b < a) ? b : a;
}

static uint64_t lowest_rate(const json_t *rates)
{
	uint64_t lowest = 0;

	for (size_t i = 0; i < json_array_size(rates); i++)
		lowest = lower(lowest, said(json_array_get(rates, i), "Rate"));
	return lowest;
}

static uint64_t millicores_of(const json_t *host)
{
	uint64_t period_us = said(host, "CpuPeriod") ?: STANDARD_CPU_PERIOD_US;
	uint64_t quota_us = lower(said(host, "CpuQuota"), UINT32_MAX);
	uint64_t by_quota = said(host, "CpuQuota") ? quota_us * 1000 / period_us ?: 1 : 0;

	return lower((said(host, "NanoCpus") + 999999) / 1000000, by_quota);
}

static int add_ulimit(struct arena *arena, const json_t *ulimit, struct limits *asked,
                      struct rlimit_settings *rlimits, struct error *err)
{
	const char *name = document_text(ulimit, "Name");
	struct rlimit_setting setting = { .soft = (uint64_t)document_integer(ulimit, "Soft"),
		                          .hard = (uint64_t)document_integer(ulimit, "Hard") };

	while (!rlimit_names[setting.resource] || strcmp(rlimit_names[setting.resource], name) != 0)
		if (++setting.resource == RLIM_NLIMITS)
			return error_set(err, ERROR_INVALID, "invalid ulimit type: %.64s", name);
	if (setting.soft > setting.hard)
		return error_set(err, ERROR_INVALID,
		                 "ulimit soft limit must be less than or equal to hard limit: %s",
		                 name);
	if (setting.resource == RLIMIT_NOFILE)
		asked->value[LIMIT_OPEN_FILES] = setting.hard;
	if (setting.resource == RLIMIT_NPROC)
		asked->value[LIMIT_PIDS] = lower(asked->value[LIMIT_PIDS], said(ulimit, "Soft"));
	else
		*LIST_ADD(arena, rlimits) = setting;
	return 0;
}

static int read_asked(struct arena *arena, const json_t *host, struct limits *asked,
                      struct rlimit_settings *rlimits, struct error *err)
{
	const char *disk = document_text(host, "StorageOpt.size");
	int64_t disk_bytes = 0;
	json_t *ulimit;
	size_t i;

	if (*disk && size_parse(disk, &disk_bytes, err) < 0)
		return -1;
	*asked = (struct limits){ {
		[LIMIT_MEMORY] = said(host, "Memory"),
		[LIMIT_DISK] = (uint64_t)disk_bytes,
		[LIMIT_CPUS] = millicores_of(host),
		[LIMIT_CPU_SHARES] = said(host, "CpuShares"),
		[LIMIT_PIDS] = said(host, "PidsLimit"),
		[LIMIT_IO_READ] = lowest_rate(json_object_get(host, "BlkioDeviceReadBps")),
		[LIMIT_IO_WRITE] = lowest_rate(json_object_get(host, "BlkioDeviceWriteBps")),
	} };
	json_array_foreach (json_object_get(host, "Ulimits"), i, ulimit)
		if (add_ulimit(arena, ulimit, asked, rlimits, err) < 0)
			return -1;
	return 0;
}

int resources_resolve(struct arena *arena, const struct settings *settings, const json_t *record,
                      struct limits *limits, struct rlimit_settings *rlimits, struct error *err)
{
	static const enum limit open_ended[] = { LIMIT_MEMORY, LIMIT_DISK, LIMIT_PIDS, LIMIT_CPUS,
		                                 LIMIT_CPU_TIME };
	struct limits ceilings = { 0 }, asked;

	if (read_asked(arena, document_get(record, "HostConfig"), &asked, rlimits, err) < 0)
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

int resources_log_bytes(const struct settings *settings, const json_t *record, uint64_t *out,
                        struct error *err)
{
	const json_t *log = document_get(record, "HostConfig.LogConfig");
	const char *size = document_text(log, "Config.max-size");
	const char *files = document_text(log, "Config.max-file");
	int64_t bytes = STANDARD_LOG_BYTES, count = 1;

	if (*size && size_parse(size, &bytes, err) < 0)
		return error_wrap(err, "max-size");
	if (*files && (!integer_parse(files, &count) || count < 1))
		return error_set(err, ERROR_INVALID, "max-file cannot be less than 1");
	if (__builtin_mul_overflow(bytes, count, out))
		*out = LIMIT_NONE;
	*out = lower(*out > MIN_LOG_BYTES ? *out : MIN_LOG_BYTES,
	             settings->ceilings.value[LIMIT_OUTPUT]);
	if (strcmp(document_text(log, "Type"), "none") == 0)
		*out = 0;
	return 0;
}

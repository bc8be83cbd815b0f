/* cores.c - how many programs can compute at once without slowing each other. */
#include "settings/cores.h"

#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"

uint64_t cores_allowed(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

/* cpu.max is "QUOTA PERIOD", or "max PERIOD". */
static uint64_t quota_cores(struct arena *arena, const char *cgroup)
{
	char text[64], *end;

	if (file_peek(AT_FDCWD, arena_format(arena, "/sys/fs/cgroup%s/cpu.max", cgroup), text,
	              sizeof(text)) < 0)
		return UINT64_MAX;

	uint64_t quota_us = strtoull(text, &end, 10), period_us = strtoull(end, NULL, 10);
	return period_us ? quota_us / period_us : UINT64_MAX;
}

uint64_t cores_available(const struct pool *pool)
{
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t cores =
		MIN(cores_allowed(), pool->millicores ? pool->millicores / 1000 : UINT64_MAX);
	char text[2 * PATH_MAX];
	char *cgroup = file_peek(AT_FDCWD, "/proc/self/cgroup", text, sizeof(text)) < 0
	                       ? NULL
	                       : strstr(text, "0::/");

	for (char *end = cgroup ? strchr(cgroup, '\n') : NULL; end; end = strrchr(cgroup, '/')) {
		*end = '\0';
		uint64_t quota = quota_cores(&arena, cgroup + strlen("0::"));
		cores = MIN(cores, quota);
	}
	return MAX(cores, 1);
}

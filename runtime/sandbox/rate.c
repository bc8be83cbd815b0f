/* rate.c - the limit on runs in an hour. The count is a file, so it outlasts the keeper. */
#include <inttypes.h>
#include <sys/file.h>
#include <time.h>

#include "base/file.h"
#include "sandbox/keeper.h"

enum { HOUR_S = 3600 };

/* The file has HOUR_S of these, indexed by second % HOUR_S. Its version is in its name. */
struct second_count {
	uint32_t second, runs;
};

static int refuse(uint64_t limit, uint32_t wait_s, struct error *err)
{
	return error_set(err, ERROR_BUSY,
	                 "the limit of %" PRIu64 " runs an hour is used up; wait %u s, or raise "
	                 "[resources] max_runs_per_hour",
	                 limit, wait_s);
}

int keeper_count_run(const struct settings *settings, struct error *err)
{
	uint64_t limit = settings->pool.runs_per_hour;

	if (!limit)
		return 0;
	if (paths_make(settings->paths.state, err) < 0)
		return -1;

	AUTO_ARENA struct arena arena = { 0 };
	struct second_count *counts = arena_alloc(&arena, HOUR_S * sizeof(*counts));
	const char *path = arena_format(&arena, "%s/rate.v1", settings->paths.state);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 ||
	    read(fd, counts, HOUR_S * sizeof(*counts)) < 0)
		return error_errno(err, "read %s", path);

	uint32_t now = (uint32_t)time(NULL);
	uint64_t runs = 0;
	for (uint32_t age = 0; age < HOUR_S; age++) {
		const struct second_count *count = &counts[(now - age) % HOUR_S];
		runs += count->second == now - age ? count->runs : 0;
		if (runs >= limit)
			return refuse(limit, HOUR_S - age, err);
	}
	struct second_count *count = &counts[now % HOUR_S];
	*count = (struct second_count){ now, count->second == now ? count->runs + 1 : 1 };
	if (pwrite(fd, count, sizeof(*count), (off_t)(now % HOUR_S * sizeof(*count))) < 0)
		return error_errno(err, "write %s", path);
	return 0;
}

/* install_policy.c - the profile and limits of a sandbox that installs software. */
#include "sandbox/install_policy.h"

#include <sys/param.h>

#include "base/spawn.h"

enum { MAX_OUTPUT_BYTES = 64 << 20, MAX_PIDS = 1024, MAX_OPEN_FILES = 1024 };

struct request install_policy_request(struct arena *arena, const struct settings *settings)
{
	uint64_t pool_bytes = settings->pool.memory_bytes ?: UINT64_MAX;

	return (struct request){
		.profile = spawn_sibling(arena, "policy/default.ini"),
		.limits.value = { [LIMIT_TIMEOUT] = LIMIT_NONE,
		                  [LIMIT_CPU_TIME] = LIMIT_NONE,
		                  [LIMIT_OUTPUT] = MAX_OUTPUT_BYTES,
		                  [LIMIT_MEMORY] = MIN(settings->packages.memory_bytes, pool_bytes),
		                  [LIMIT_DISK] = settings->packages.disk_bytes,
		                  [LIMIT_PIDS] = MAX_PIDS,
		                  [LIMIT_OPEN_FILES] = MAX_OPEN_FILES },
		.ignore_ceilings = true,
	};
}

int install_policy_explain(const struct settings *settings, const struct limits *limits,
                           enum limit limit, const char *program, struct error *err)
{
	const struct limit_row *row = &limit_rows[limit];

	if (limit != LIMIT_DISK && limit != LIMIT_MEMORY)
		return error_set(err, ERROR_REFUSED, "%s passed its limit on %s", program,
		                 row->option);
	return error_set(err, ERROR_REFUSED,
	                 "%s ran out of its %s of %s; raise [packages] %s in %s/config.ini",
	                 program, limit_format(limit, limits->value[limit]).text, row->key,
	                 row->key, settings->paths.config);
}

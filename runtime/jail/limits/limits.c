/* limits.c - which means enforces each limit on this host. */
#include "jail/limits/limits.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/file.h"
#include "jail/limits/cpu.h"

static const struct {
	enum controller controller; /* 0 if no cgroup is of use */
	enum enforcer otherwise;
} means[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = { 0, BY_SUPERVISOR },
	[LIMIT_CPU_TIME] = { ~0U, BY_WATCHDOG }, /* any cgroup counts CPU time */
	[LIMIT_OUTPUT] = { 0, BY_SUPERVISOR },
	[LIMIT_MEMORY] = { CONTROLLER_MEMORY, BY_WATCHDOG },
	[LIMIT_DISK] = { 0, BY_TMPFS },
	[LIMIT_CPUS] = { CONTROLLER_CPU, BY_WATCHDOG },
	[LIMIT_CPU_SHARES] = { CONTROLLER_CPU, BY_RLIMIT },
	[LIMIT_PIDS] = { CONTROLLER_PIDS, BY_RLIMIT },
	[LIMIT_OPEN_FILES] = { 0, BY_RLIMIT },
	[LIMIT_IO_READ] = { CONTROLLER_IO, BY_NOTHING },
	[LIMIT_IO_WRITE] = { CONTROLLER_IO, BY_NOTHING },
};

static enum enforcer enforcer_of(const struct jail *jail, enum limit limit)
{
	if (limit == LIMIT_DISK && jail->disk.walker_fd >= 0)
		return BY_WATCHDOG;
	return jail_has(jail, means[limit].controller) ? BY_CGROUP : means[limit].otherwise;
}

/* At 3, Yama lets no process trace another. A kernel without Yama has no such file. */
static int check_watchdog(const struct jail *jail, struct error *err)
{
	uint64_t scope = 0;

	if (file_read_number(jail->host_proc_fd, "sys/kernel/yama/ptrace_scope", "", &scope, err) <
	    0)
		return err->errnum == ENOENT ? 0 : -1;
	if (scope < 3 || jail_has(jail, CONTROLLER_MEMORY))
		return 0;
	return error_set(
		err, ERROR_UNSUPPORTED,
		"without cgroups the limits need ptrace, which kernel.yama.ptrace_scope = 3 "
		"forbids; `tuckbox doctor` shows how to delegate cgroups");
}

int limits_check(struct jail *jail, struct error *err)
{
	uint64_t files = jail_limit(jail, LIMIT_OPEN_FILES);
	struct rlimit most = { 0 };

	for (enum limit limit = LIMIT_FIRST_OF_SANDBOX; limit < LIMIT_COUNT; limit++)
		if (jail_limit(jail, limit) != LIMIT_NONE && enforcer_of(jail, limit) == BY_NOTHING)
			return error_set(err, ERROR_UNSUPPORTED,
			                 "--%s needs the io controller of cgroup v2 with io.max, "
			                 "which this user does "
			                 "not have; `tuckbox doctor` shows how to delegate it",
			                 limit_rows[limit].option);
	getrlimit(RLIMIT_NOFILE, &most);
	if (files != LIMIT_NONE && files > most.rlim_max)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "--open-files %" PRIu64
		                 " is above this user's hard limit of %" PRIu64
		                 "; ask for less, or raise `ulimit -Hn`",
		                 files, (uint64_t)most.rlim_max);
	return check_watchdog(jail, err);
}

void limits_describe(const struct jail *jail, const struct command *command, struct result *out)
{
	out->limits = jail->spec->limits;
	out->limits.value[LIMIT_TIMEOUT] = command->timeout_ms;
	out->limits.value[LIMIT_CPU_TIME] = command->cpu_time_ms;
	out->limits.value[LIMIT_OUTPUT] = command->output_bytes;
	out->limits.value[LIMIT_CPU_SHARES] = cpu_shares(jail);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (limit_in_force(out->limits.value[limit]))
			out->by[limit] = enforcer_of(jail, limit);
}

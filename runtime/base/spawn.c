/* spawn.c - starting other programs. */
#include "base/spawn.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

/* Copies each descriptor to a high number first, so that no move overwrites a later source. */
static int arrange_fds(posix_spawn_file_actions_t *actions, const struct spawn *spawn)
{
	int count = spawn->fd_count < 3 ? 3 : (int)spawn->fd_count;
	int parked[SPAWN_MAX_FDS];
	int next = count, failed = 0;

	for (int i = 0; i < count; i++) {
		parked[i] = -1;
		if ((size_t)i >= spawn->fd_count || spawn->fds[i] < 0)
			continue;
		for (size_t j = 0; j < spawn->fd_count;)
			j = spawn->fds[j] == next ? (next++, 0) : j + 1;
		parked[i] = next++;
		failed |= posix_spawn_file_actions_adddup2(actions, spawn->fds[i], parked[i]);
	}
	for (int i = 0; i < count; i++)
		if (parked[i] >= 0)
			failed |= posix_spawn_file_actions_adddup2(actions, parked[i], i) |
			          posix_spawn_file_actions_addclose(actions, parked[i]);
		else
			failed |= posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR,
			                                           0);
	failed |= posix_spawn_file_actions_addclosefrom_np(actions, count);
	if (spawn->dir)
		failed |= posix_spawn_file_actions_addchdir_np(actions, spawn->dir);
	return failed ? EMFILE : 0;
}

pid_t spawn_start(const struct spawn *spawn, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	const char *program = spawn->program ? spawn->program : spawn->argv[0];
	pid_t pid = -1;

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	if (spawn->blocks_sigterm)
		sigaddset(&signals, SIGTERM);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes,
	                         POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
	                                 (spawn->new_session ? POSIX_SPAWN_SETSID : 0));
	posix_spawn_file_actions_init(&actions);

	int failure = spawn->fd_count > SPAWN_MAX_FDS ? EMFILE : arrange_fds(&actions, spawn);
	if (!failure)
		failure = posix_spawnp(&pid, program, &actions, &attributes,
		                       (char *const *)spawn->argv,
		                       spawn->env ? (char *const *)spawn->env : environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = failure;
	return failure ? error_errno(err, "start %s", program) : pid;
}

int spawn_wait(pid_t pid, const char *name, struct error *err)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno(err, "wait for %s", name);
	if (WIFSIGNALED(status))
		return error_set(err, ERROR_SYSTEM, "%s was ended by signal %d", name,
		                 WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		return error_set(err, ERROR_SYSTEM, "%s failed with exit code %d", name,
		                 WEXITSTATUS(status));
	return 0;
}

int spawn_run(const struct spawn *spawn, struct error *err)
{
	pid_t pid = spawn_start(spawn, err);

	return pid < 0 ? -1 : spawn_wait(pid, spawn->argv[0], err);
}

static char own_dir[PATH_MAX];

/* Read once, at the start: /proc/self/exe follows a directory that an upgrade moves away. */
__attribute__((constructor)) static void find_own_dir(void)
{
	char *slash = readlink("/proc/self/exe", own_dir, sizeof(own_dir) - 1) > 0
	                      ? strrchr(own_dir, '/')
	                      : NULL;

	/* Without /proc, the path that fails to open then says what is missing. */
	if (slash)
		*slash = '\0';
	else
		strcpy(own_dir, "/proc/self/exe/..");
}

const char *spawn_sibling(struct arena *arena, const char *name)
{
	return arena_format(arena, "%s/%s", own_dir, name);
}

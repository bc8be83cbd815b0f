/* spawn.c - starting other programs. */
#include "base/spawn.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/scope.h"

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

	do {
		if (TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) < 0)
			return error_errno(err, "wait for %s", name);
		if (WIFSTOPPED(status))
			kill(pid, SIGCONT);
	} while (WIFSTOPPED(status));
	if (WIFSIGNALED(status))
		return error_set(err, ERROR_SYSTEM, "%s was ended by signal %d", name,
		                 WTERMSIG(status));
	if (WEXITSTATUS(status) != 0)
		return error_set(err, ERROR_SYSTEM, "%s failed with exit code %d", name,
		                 WEXITSTATUS(status));
	return 0;
}

/* It counts looks and not time, since the caller may have been stopped as well. */
bool spawn_await_answer(pid_t pid, int fd, int timeout_ms)
{
	enum { LOOK_MS = 500 };

	for (int looks = 0; timeout_ms < 0 || looks++ < timeout_ms / LOOK_MS;) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, LOOK_MS)) != 0)
			return true;
		kill(pid, SIGCONT);
	}
	return false;
}

/* One that is blocked in the kernel may not die for long, and is then left unreaped. */
int spawn_wait_within(pid_t pid, const char *name, int timeout_ms, struct error *err)
{
	enum { DEATH_MS = 1000 };
	AUTO_CLOSE int pidfd = pidfd_open(pid, 0);

	if (pidfd < 0 || spawn_await_answer(pid, pidfd, timeout_ms))
		return spawn_wait(pid, name, err);
	kill(pid, SIGKILL);
	if (spawn_await_answer(pid, pidfd, DEATH_MS))
		waitpid(pid, NULL, 0);
	error_set(err, ERROR_SYSTEM, "%s has not answered for %d s, and was killed", name,
	          timeout_ms / 1000);
	err->errnum = ETIME;
	return -1;
}

int spawn_run(const struct spawn *spawn, struct error *err)
{
	pid_t pid = spawn_start(spawn, err);

	if (pid < 0)
		return -1;
	return spawn->timeout_ms ? spawn_wait_within(pid, spawn->argv[0], spawn->timeout_ms, err)
	                         : spawn_wait(pid, spawn->argv[0], err);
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

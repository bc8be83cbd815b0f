/* scratch.c - a directory for work in progress, and the process that clears up after it. */
#include "image/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/tree.h"
#include "image/store.h"
#include "image/sweep.h"

/* Returns the descriptor whose lock tells a sweep that the directory is in use. */
static int make_directory(const struct paths *paths, char *template, struct error *err)
{
	AUTO_CLOSE int store_fd = image_store_lock(paths, LOCK_EX, err);

	if (store_fd < 0)
		return -1;
	sweep_in_passing(paths, store_fd);

	AUTO_CLOSE int fd = mkdtemp(template) ? open(template, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0 || flock(fd, LOCK_SH) < 0)
		return error_errno(err, "create a directory in %s/tmp", paths->images);
	return take_fd(&fd);
}

static void kill_own_group(int signal)
{
	(void)signal;
	kill(0, SIGKILL);
}

static void become_worker(pid_t supervisor, const sigset_t *mask)
{
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN); /* it is no longer the terminal's foreground */
	signal(SIGXFSZ, SIG_IGN); /* EFBIG gives a better message */
	signal(SIGTERM, kill_own_group);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != supervisor)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, mask, NULL);
}

/* The signals that would end this process now, and SIGCHLD. */
static sigset_t signals_to_await(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, endings[i]);
	return set;
}

/* Returns the worker's exit code. A signal that cut it short is left pending. */
static int supervise(pid_t worker, const sigset_t *awaited, struct error *err)
{
	siginfo_t end = { 0 };

	setpgid(worker, worker);
	/* Until it is reaped, no other process can have its number. */
	while (waitid(P_PID, (id_t)worker, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid) {
		int caught = sigwaitinfo(awaited, NULL);
		if (caught > 0 && caught != SIGCHLD) {
			raise(caught);
			break;
		}
	}
	kill(-worker, SIGKILL);
	while (waitpid(-worker, NULL, 0) > 0 || errno == EINTR)
		continue;
	if (end.si_code != CLD_EXITED)
		return error_set(
			err, ERROR_SYSTEM,
			"the process that makes the image was ended by signal %d; try again",
			end.si_status);
	return end.si_status;
}

int scratch_run(const struct paths *paths, scratch_work *work, void *context, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *dir = arena_format(&arena, "%s/tmp/XXXXXX", paths->images);
	AUTO_CLOSE int lock = make_directory(paths, dir, err);
	sigset_t awaited = signals_to_await(), before;
	pid_t supervisor = getpid();

	if (lock < 0)
		return -1;
	sigprocmask(SIG_BLOCK, &awaited, &before);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	pid_t worker = fork();
	if (worker == 0) {
		become_worker(supervisor, &before);
		exit(work(context, dir));
	}
	int status = worker < 0 ? error_errno(err, "fork") : supervise(worker, &awaited, err);
	struct error left_for_sweep;
	tree_remove(AT_FDCWD, dir, &left_for_sweep);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return status;
}

/* init.c - pid 1 of the sandbox. */
#include "jail/init.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/setup/identity.h"

enum { ORDERS_FD, DEATHS_FD, FIRST_FREE_FD };

/* A program can lower init's priority, so the jail waits no longer than this for it. */
enum { ANSWER_WAIT_MS = 100 };

/* The host grants these to the user as a whole, as a rule 128 instances. */
static int share_inotify(const struct jail *jail, int proc_fd, struct error *err)
{
	enum { INSTANCES = 32, BYTES_PER_WATCH = 16 << 10 };
	uint64_t watches = MIN(jail_limit(jail, LIMIT_MEMORY) / BYTES_PER_WATCH, INT32_MAX);

	if (file_poke(proc_fd, "sys/user/max_inotify_instances", err, "%d", INSTANCES) < 0)
		return err->errnum == ENOENT ? 0 : -1; /* a kernel without inotify */
	return file_poke(proc_fd, "sys/user/max_inotify_watches", err, "%" PRIu64, watches);
}

static int prepare(const struct jail *jail, struct error *err)
{
	const struct spec *spec = jail->spec;

	if (mount("proc", "root/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0) {
		error_errno(err, "mount /proc");
		return error_remedy(err, "no part of the host's /proc may be covered by a mount");
	}
	AUTO_CLOSE int proc_fd = open("root/proc", O_PATH | O_CLOEXEC);
	/* pivot_root moves those whose directory is the old root. */
	if (proc_fd < 0 || chdir("/") < 0)
		return error_errno(err, "open /proc");
	strncpy(jail->own_name, "init", strlen(jail->own_name));
	prctl(PR_SET_NAME, "init");
	if (identity_leave_root(jail->setup.host_id, err) < 0 ||
	    identity_unshare(proc_fd, spec->uid, spec->gid, err) < 0 ||
	    share_inotify(jail, proc_fd, err) < 0)
		return -1;
	return identity_drop(spec->uid, spec->gid, err);
}

static void reap(int children_fd)
{
	struct signalfd_siginfo signal;
	struct death death = { 0 };

	if (read(children_fd, &signal, sizeof(signal)) < 0)
		_exit(1);
	while ((death.pid = wait4(-1, &death.status, WNOHANG | __WALL, &death.usage)) > 0)
		if (write(DEATHS_FD, &death, sizeof(death)) < 0)
			_exit(1);
}

static void obey(void)
{
	char signal;

	if (read(ORDERS_FD, &signal, 1) != 1)
		_exit(0);
	kill(-1, signal);
	send(ORDERS_FD, &signal, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The kernel gives pid 1 no signal from inside that it has no handler for. */
static _Noreturn void be_init(const struct jail *jail, int orders_fd, int deaths_fd)
{
	struct error err;
	sigset_t children;

	if (dup2(orders_fd, ORDERS_FD) < 0 || dup2(deaths_fd, DEATHS_FD) < 0 ||
	    close_range(FIRST_FREE_FD, ~0U, 0) < 0)
		_exit(1);
	if (prepare(jail, &err) < 0) {
		channel_send_error(ORDERS_FD, &err);
		_exit(1);
	}
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_SETMASK, &children, NULL);
	struct pollfd events[] = { { signalfd(-1, &children, 0), POLLIN, 0 },
		                   { ORDERS_FD, POLLIN, 0 } };
	if (events[0].fd < 0 || channel_send(ORDERS_FD, ANSWER, NULL, 0, &err) < 0)
		_exit(1);
	while (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) > 0) {
		if (events[0].revents)
			reap(events[0].fd);
		if (events[1].revents)
			obey();
	}
	_exit(1);
}

int init_start(struct jail *jail, struct error *err)
{
	int orders[2], deaths[2];

	if (channel_pair(orders, err) < 0)
		return -1;
	if (pipe2(deaths, O_CLOEXEC) < 0 || fcntl(deaths[0], F_SETFL, O_NONBLOCK) < 0)
		return error_errno(err, "create a pipe");
	jail->init_pid = fork();
	if (jail->init_pid == 0)
		be_init(jail, orders[1], deaths[1]);
	if (jail->init_pid < 0)
		return error_errno(err, "start init");
	close(orders[1]);
	close(deaths[1]);
	jail->init_fd = orders[0];
	jail->deaths_fd = deaths[0];
	return 0;
}

int init_await(struct jail *jail, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	char path[32];

	if (channel_expect(jail->init_fd, ANSWER, 0, &ready, err) < 0)
		return -1;
	snprintf(path, sizeof(path), "%d/ns/user", jail->init_pid);
	jail->users_fd = openat(jail->host_proc_fd, path, O_RDONLY | O_CLOEXEC);
	return jail->users_fd < 0 ? error_errno(err, "open the user namespace") : 0;
}

void init_signal_all(const struct jail *jail, int signal)
{
	char byte;

	while (recv(jail->init_fd, &byte, 1, MSG_DONTWAIT) > 0)
		; /* answers that came too late */
	byte = (char)signal;
	if (send(jail->init_fd, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
		poll(&(struct pollfd){ .fd = jail->init_fd, .events = POLLIN }, 1, ANSWER_WAIT_MS);
}

void init_end(struct jail *jail)
{
	if (jail->init_pid <= 0)
		return;
	/* It is this process's own child and has not been reaped, so the pid is still its own. */
	kill(jail->init_pid, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		;
}

/* init.c - pid 1 of the sandbox. */
#include "jail/init.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/setup/identity.h"
#include "jail/watchdog/loop.h"

enum { JAIL_FD };

int init_limit_watches(const struct jail *jail, int watches_fd, struct error *err)
{
	enum { BYTES_PER_WATCH = 16 << 10 };
	uint64_t watches = MIN(jail_limit(jail, LIMIT_MEMORY) / BYTES_PER_WATCH, INT32_MAX);

	if (watches_fd >= 0 &&
	    (lseek(watches_fd, 0, SEEK_SET) < 0 || dprintf(watches_fd, "%" PRIu64, watches) < 0))
		return error_errno(err, "limit inotify watches");
	return 0;
}

/* The host grants these to the user as a whole, as a rule 128 instances. Only a member of the user
 * namespace can find its limits, so the jail is sent the file that it may have to write again. */
static int share_inotify(const struct jail *jail, int proc_fd, struct error *err)
{
	enum { INSTANCES = 32 };
	AUTO_CLOSE int fd = openat(proc_fd, "sys/user/max_inotify_watches", O_WRONLY | O_CLOEXEC);

	if (fd < 0 && errno != ENOENT) /* or a kernel without inotify */
		return error_errno(err, "open the limit on inotify watches");
	if (fd >= 0 &&
	    file_poke(proc_fd, "sys/user/max_inotify_instances", err, "%d", INSTANCES) < 0)
		return -1;
	if (init_limit_watches(jail, fd, err) < 0)
		return -1;
	return channel_send_fds(JAIL_FD, EVENT_WATCHES, NULL, 0, &fd, fd >= 0, err);
}

/* Returns the sandbox's /proc. */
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
	/* A capability that the programs lack also keeps them from changing init's priority. */
	if (identity_drop(spec->uid, spec->gid, 1ULL << CAP_SYS_PTRACE, err) < 0)
		return -1;
	return take_fd(&proc_fd);
}

/* The kernel gives pid 1 no signal from inside that it has no handler for. */
static _Noreturn void be_init(const struct jail *jail, int jail_fd)
{
	static struct watchdog watchdog = { .jail_fd = JAIL_FD };
	struct error err;

	if (dup2(jail_fd, JAIL_FD) < 0 || close_range(JAIL_FD + 1, ~0U, 0) < 0)
		_exit(1);
	watchdog.filter = jail->filter;
	watchdog.cores = jail->spec->cores;
	watchdog.weighs_memory = !jail_has(jail, CONTROLLER_MEMORY);
	watchdog.memory_limit_bytes =
		watchdog.weighs_memory ? jail_limit(jail, LIMIT_MEMORY) : LIMIT_NONE;
	watchdog.pids_limit =
		jail_has(jail, CONTROLLER_PIDS) ? LIMIT_NONE : jail_limit(jail, LIMIT_PIDS);
	watchdog.own_network = !jail->spec->host_network;
	watchdog.proc_fd = prepare(jail, &err);
	if (watchdog.proc_fd >= 0 && watchdog_run(&watchdog, &err) < 0)
		error_wrap(&err, "the watchdog cannot hold the limits, so the sandbox was ended");
	channel_send_error(JAIL_FD, &err);
	_exit(1);
}

int init_start(struct jail *jail, struct error *err)
{
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;
	AUTO_CLOSE int inits_end = ends[1];
	jail->init_fd = ends[0];
	jail->init_pid = fork();
	if (jail->init_pid == 0)
		be_init(jail, inits_end);
	return jail->init_pid < 0 ? error_errno(err, "start init") : 0;
}

int init_await(struct jail *jail, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	char path[32];

	if (channel_expect(jail->init_fd, EVENT_WATCHES, 0, &ready, err) < 0)
		return -1;
	jail->watches_fd = ready.fd_count ? take_fd(&ready.fds[0]) : -1;
	if (channel_expect(jail->init_fd, EVENT_READY, 0, &ready, err) < 0)
		return -1;
	snprintf(path, sizeof(path), "%d/ns/user", jail->init_pid);
	jail->users_fd = openat(jail->host_proc_fd, path, O_RDONLY | O_CLOEXEC);
	if (jail->users_fd < 0 || fcntl(jail->init_fd, F_SETFL, O_NONBLOCK) < 0)
		return error_errno(err, "open the user namespace");
	init_show_filesystem(jail, FILESYSTEM_DISK, jail->disk_fd);
	return 0;
}

static void send_order(struct jail *jail, enum watchdog_message order, const void *body,
                       size_t size, const int *fds, size_t fd_count)
{
	struct error err;

	/* If init has gone, the loop is about to hear why. */
	if (channel_send_fds(jail->init_fd, order, body, size, fds, fd_count, &err) < 0 &&
	    err.errnum != EPIPE && err.errnum != ECONNRESET) {
		error_wrap(&err, "the sandbox's init takes no orders, so the sandbox was ended");
		jail_fail(jail, &err);
	}
}

void init_order(struct jail *jail, enum watchdog_message order, const void *body, size_t size)
{
	send_order(jail, order, body, size, NULL, 0);
}

void init_show_filesystem(struct jail *jail, enum filesystem_role role, int fd)
{
	send_order(jail, ORDER_FILESYSTEM, &role, sizeof(role), &fd, 1);
}

void init_show_task(struct jail *jail, const struct task *task, const int fds[2])
{
	bool limits_cpu = limit_in_force(task->result.limits.value[LIMIT_CPU_TIME]) ||
	                  jail_limit(jail, LIMIT_CPUS) != LIMIT_NONE ||
	                  jail->shared_usage->millicores;
	const struct task_order order = { .id = task->id,
		                          .pid = task->pid,
		                          .gid = task->gid,
		                          .capabilities = jail_capabilities(jail, task),
		                          .launched = task->launched,
		                          .started = task->started_us,
		                          .limits_cpu = limits_cpu && jail->cgroup_fd < 0 };

	send_order(jail, ORDER_TASK, &order, sizeof(order), fds, fds ? 2 : 0);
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

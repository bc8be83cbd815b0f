/* child.c - the process that becomes a command's program. */
#include "jail/child.h"

#include <assert.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "base/file.h"
#include "contract/template.h"
#include "jail/limits/cpu.h"
#include "jail/pidns_call.h"
#include "jail/read_only_devices.h"
#include "jail/seccomp.h"
#include "jail/setup/identity.h"

/* After the three streams. */
enum { LINK_FD = 3, PROC_FD = CHILD_BARRIER_FD + 1, USERS_FD, KEPT_FDS };

struct child {
	const struct jail *jail;
	struct task *task;
	int fds[KEPT_FDS];
	int errnum;
};

/* The jail's own descriptors below SETUP_SERVER_FD are never among those kept. */
static int keep_only_own_descriptors(const struct child *child, struct error *err)
{
	static_assert((int)KEPT_FDS <= (int)SETUP_SERVER_FD,
	              "a move would overwrite a later source");

	for (int fd = 0; fd < KEPT_FDS; fd++) {
		int flags = fd < LINK_FD || fd == CHILD_BARRIER_FD ? 0 : O_CLOEXEC;
		if (child->fds[fd] < 0)
			close(fd);
		else if (dup3(child->fds[fd], fd, flags) < 0)
			return error_errno(err, "arrange descriptors");
	}
	return close_range(KEPT_FDS, ~0U, 0) < 0 ? error_errno(err, "close descriptors") : 0;
}

/* Without a terminal it stays in the keeper's session, which has none. A session of its own would
 * be a scheduling group of its own, in which its nice value weighs against nobody. */
static int lead_own_group(const struct child *child, struct error *err)
{
	prctl(PR_SET_NAME, "tuckbox-child");
	if (child->task->pty ? setsid() < 0 || ioctl(0, TIOCSCTTY, 0) < 0 : setpgid(0, 0) < 0)
		return error_errno(err, "start a process group");
	return 0;
}

static int yield_to_host(const struct child *child, struct error *err)
{
	if (setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + cpu_nice(child->jail)) < 0)
		return error_errno(err, "set the CPU weight");
	return file_poke(PROC_FD, "self/oom_score_adj", err, "1000");
}

static int join_namespaces(const struct child *child, struct error *err)
{
	if (unshare(CLONE_NEWCGROUP) < 0)
		return error_errno(err, "create a cgroup namespace");
	if (identity_leave_root(child->jail->setup.host_id, err) < 0)
		return -1;
	return setns(USERS_FD, CLONE_NEWUSER) < 0 ? error_errno(err, "join the user namespace") : 0;
}

static struct rlimit lowered(int resource, uint64_t soft, uint64_t hard)
{
	struct rlimit now = { 0 };

	getrlimit(resource, &now);
	now.rlim_max = MIN(now.rlim_max, hard);
	now.rlim_cur = MIN(now.rlim_max, soft);
	return now;
}

static int lower_rlimit(int resource, uint64_t soft, uint64_t hard)
{
	struct rlimit limit = lowered(resource, soft, hard);

	return setrlimit(resource, &limit);
}

/* The kernel counts processes by user namespace, and init's threads are among this one's. */
static int limit_processes(const struct child *child, struct error *err)
{
	uint64_t most = plus(jail_limit(child->jail, LIMIT_PIDS), INIT_THREADS);

	if (!jail_has(child->jail, CONTROLLER_PIDS) && lower_rlimit(RLIMIT_NPROC, most, most) < 0)
		return error_errno(err, "limit processes");
	return 0;
}

/* A namespace inside the sandbox's inherits its limit on processes. */
static int take_own_ids(const struct child *child, struct error *err)
{
	const struct task *task = child->task;
	const struct spec *spec = child->jail->spec;
	uint64_t capabilities = jail_capabilities(child->jail, task);

	if ((task->uid != spec->uid || task->gid != spec->gid) &&
	    identity_unshare(PROC_FD, task->uid, task->gid, err) < 0)
		return -1;
	if (identity_bound(capabilities, err) < 0)
		return -1;
	return identity_drop(task->uid, task->gid, capabilities, err);
}

static int protect_devices(const struct child *child, struct error *err)
{
	return read_only_devices_enforce(&child->jail->spec->mounts, err);
}

/* The kernel counts these for the user as a whole, up to the limit that tuckbox itself has. */
static int take_share(int resource, uint64_t most, unsigned part)
{
	struct rlimit all = { 0 };

	getrlimit(resource, &all);
	return lower_rlimit(resource, MIN(most, all.rlim_cur / part),
	                    MIN(most, all.rlim_cur / part));
}

/* The keeper has the limits of whoever started it; a program's must not depend on that. */
static int set_rlimits(const struct child *child, struct error *err)
{
	const struct rlimit_settings *asked = &child->jail->spec->rlimits;
	int failed = lower_rlimit(RLIMIT_STACK, MIB(8), RLIM_INFINITY) |
	             lower_rlimit(RLIMIT_CORE, 0, 0) | lower_rlimit(RLIMIT_NICE, 0, 0) |
	             lower_rlimit(RLIMIT_RTPRIO, 0, 0) | take_share(RLIMIT_SIGPENDING, 8192, 4) |
	             take_share(RLIMIT_MSGQUEUE, MIB(1), 2);

	for (size_t i = 0; i < asked->count; i++)
		if (asked->items[i].resource != RLIMIT_NOFILE)
			failed |= lower_rlimit((int)asked->items[i].resource, asked->items[i].soft,
			                       asked->items[i].hard);
	return failed ? error_errno(err, "set resource limits") : 0;
}

static struct rlimit files_rlimit(const struct jail *jail)
{
	const struct rlimit_settings *asked = &jail->spec->rlimits;
	uint64_t hard = jail_limit(jail, LIMIT_OPEN_FILES), soft = hard;

	for (size_t i = 0; i < asked->count; i++)
		if (asked->items[i].resource == RLIMIT_NOFILE)
			soft = asked->items[i].soft;
	return lowered(RLIMIT_NOFILE, soft, hard);
}

/* From here on it may make only FILTER_NEEDED_CALLS. The limit on open files comes last, since no
 * descriptor can be sent while the user, in any sandbox, has more than that many in flight. */
static int load_filter(const struct child *child, struct error *err)
{
	const struct rlimit files = files_rlimit(child->jail);
	AUTO_CLOSE int marker_fd = openat(PROC_FD, "self/ns/cgroup", O_RDONLY | O_CLOEXEC);
	sigset_t none;

	if (marker_fd < 0)
		return error_errno(err, "open the cgroup namespace");
	close_range(PROC_FD, KEPT_FDS - 1, 0);
	/* Or init could not trace it. Such a sandbox has no other program that could look in. */
	if (child->jail->spec->records_calls && prctl(PR_SET_DUMPABLE, 1) < 0)
		return error_errno(err, "let init trace the program");
	umask(child->jail->spec->has_umask ? child->jail->spec->umask : 022);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	AUTO_CLOSE int notify_fd = seccomp_load(child->jail, child->task, err);
	if (notify_fd < 0 ||
	    channel_send_fds(LINK_FD, ANSWER, NULL, 0, (int[]){ notify_fd, marker_fd }, 2, err) < 0)
		return -1;
	if (syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &files, NULL, FILTER_OWN_CALL) < 0)
		return error_errno(err, "limit open files");
	return 0;
}

static int explain_exec(const char *program, struct error *err)
{
	int errnum = errno;

	if (errnum == ENOENT || errnum == ENOTDIR)
		return error_set(
			err, ERROR_NO_COMMAND,
			"%.200s: command not found; the image lacks it, or the interpreter or "
			"loader that it names",
			program);
	error_errno(err, "execute %.200s", program);
	if (errnum == EAGAIN)
		return error_remedy(err, "the sandbox has as many processes as --pids allows");
	if (errnum == E2BIG)
		return error_remedy(err,
		                    "the kernel takes 128 KiB in one argument and 2 MiB in all");
	err->kind = ERROR_NOT_EXECUTABLE;
	return -1;
}

static int pass_template(struct arena *arena, int fd, struct command *command, struct error *err)
{
	struct strings env = { 0 };

	if ((fd == TEMPLATE_FD ? ioctl(fd, FIONCLEX) : dup3(fd, TEMPLATE_FD, 0)) < 0)
		return error_errno(err, "pass on the template");
	strings_extend(arena, &env, &command->env);
	strings_add(arena, &env,
	            command->saves_template ? TEMPLATE_SAVE_VARIABLE : TEMPLATE_RESUME_VARIABLE);
	strings_add(arena, &env, TEMPLATE_LAST_VARIABLE);
	command->env = env;
	return 0;
}

static int become_program(const struct child *child, struct error *err)
{
	static char *no_variables[] = { NULL };
	struct message message = { 0 };
	struct arena arena = { 0 };
	struct command command = { 0 };

	(void)child;
	if (channel_receive(LINK_FD, &message, err) < 0)
		return -1;
	struct wire wire = wire_reader(&arena, &message.body);
	wire_command(&wire, &command);
	if (wire_finish(&wire, err) < 0 ||
	    (message.fd_count && pass_template(&arena, message.fds[0], &command, err) < 0))
		return -1;
	if (command.terminal == TERMINAL_MERGED && dup3(STDOUT_FILENO, STDERR_FILENO, 0) < 0)
		return error_errno(err, "join stderr to stdout");
	if (chdir(command.workdir) < 0) {
		error_errno(err, "enter the working directory %.200s", command.workdir);
		err->kind = ERROR_INVALID;
		return error_remedy(err, "name one that exists in the sandbox");
	}
	environ = command.env.items ? (char **)command.env.items : no_variables;
	execvp(command.argv.items[0], (char *const *)command.argv.items);
	return explain_exec(command.argv.items[0], err);
}

static int (*const steps[])(const struct child *child, struct error *err) = {
	keep_only_own_descriptors,
	lead_own_group,
	yield_to_host,
	join_namespaces,
	limit_processes,
	take_own_ids,
	protect_devices,
	set_rlimits,
	load_filter,
	become_program,
};

ON_PIDNS_STACK static _Noreturn void run_steps(const struct child *child)
{
	struct error err;
	size_t done = 0;

	while (steps[done](child, &err) == 0)
		done++;
	channel_send_error(done ? LINK_FD : child->fds[LINK_FD], &err);
	_exit(125);
}

/* Runs in the child of pidns_call_run, whose exit leaves the child to init. */
ON_PIDNS_STACK static int fork_child(void *context)
{
	struct child *child = context;
	struct task *task = child->task;
	bool has_cgroup = task->cgroup_fd >= 0;
	struct clone_args args = { .flags = CLONE_PIDFD | (has_cgroup ? CLONE_INTO_CGROUP : 0),
		                   .pidfd = (uintptr_t)&task->pidfd,
		                   .exit_signal = SIGCHLD,
		                   .cgroup = has_cgroup ? (uint64_t)task->cgroup_fd : 0 };

	task->pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	if (task->pid == 0)
		run_steps(child);
	child->errnum = errno;
	return task->pid < 0;
}

int child_start(const struct jail *jail, struct task *task, const int fds[4], struct error *err)
{
	struct child child = {
		.jail = jail,
		.task = task,
		.fds = { fds[0], fds[1], fds[2], fds[3], task->barrier[0], jail->proc_fd,
		         jail->users_fd },
		.errnum = EINTR,
	};

	if (pidns_call_run(fork_child, &child) == 0)
		return 0;
	errno = child.errnum;
	error_errno(err, "start a process");
	if (err->errnum == EAGAIN)
		error_remedy(err, "the sandbox has as many processes as --pids allows");
	return -1;
}

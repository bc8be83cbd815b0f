/* trial.c - trying one feature of the kernel in a process that is thrown away. */
#include "doctor/trial.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/userns.h"
#include "contract/filter.h"

/* Every host has it, and the trial's own mount namespace can cover it. */
#define SCRATCH "/proc"

struct later_step {
	trial_step *step;
	const void *context;
};

int trial_apart(trial_step *step, const void *context, struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "create a pipe");
	AUTO_CLOSE int reading = ends[0], writing = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_errno(err, "fork");
	if (pid == 0)
		_exit(step(context, err) < 0 && file_write_fd(writing, err, sizeof(*err)) < 0);
	close_slot(&writing);
	if (spawn_wait(pid, "the trial", err) < 0)
		return -1;
	return read(reading, err, sizeof(*err)) == 0 ? 0 : -1;
}

static int mount_or_fail(const char *type, const char *target, const char *options,
                         struct error *err)
{
	if (mount(type, target, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options) < 0)
		return error_errno(err, "mount %s", type);
	return 0;
}

static int as_first_process(const void *context, struct error *err)
{
	const struct later_step *later = context;

	if (mount_or_fail("proc", "/proc", NULL, err) < 0 ||
	    mount_or_fail("tmpfs", SCRATCH, NULL, err) < 0)
		return -1;
	if (chdir(SCRATCH) < 0)
		return error_errno(err, "enter a tmpfs");
	return later->step ? later->step(later->context, err) : 0;
}

/* Ubuntu's AppArmor lets the first step pass, and fails one of the others. */
static int enter_namespaces(const void *context, struct error *err)
{
	if (userns_enter(AT_FDCWD, 0, 0, err) < 0)
		return -1;
	if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
	            CLONE_NEWCGROUP) < 0)
		return error_errno(err, "create the other namespaces");
	return trial_apart(as_first_process, context, err);
}

int trial_in_namespaces(trial_step *step, const void *context, struct error *err)
{
	return trial_apart(enter_namespaces, &(struct later_step){ step, context }, err);
}

int trial_overlay(const void *context, struct error *err)
{
	(void)context;
	if (mkdir("top", 0700) < 0 || mkdir("bottom", 0700) < 0 || mkdir("bottom/file", 0700) < 0 ||
	    mkdir("both", 0700) < 0)
		return error_errno(err, "create the layers");
	if (mount_or_fail("overlay", "both", "lowerdir=top:bottom", err) < 0)
		return -1;
	return access("both/file", F_OK) < 0 ? error_errno(err, "look through the overlay") : 0;
}

int trial_fuse(const void *context, struct error *err)
{
	AUTO_CLOSE int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	char options[64];

	(void)context;
	if (fd < 0)
		return error_errno(err, "open /dev/fuse");
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", fd);
	return mount_or_fail("fuse", SCRATCH, options, err);
}

int trial_seccomp(const void *context, struct error *err)
{
	const struct filter *filter = context;
	const struct sock_fprog program = { (unsigned short)filter->length,
		                            (struct sock_filter *)filter->program };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	            &program) < 0)
		return error_errno(err, "load a filter");
	if (syscall(SYS_getppid) >= 0 || errno != EPERM)
		return error_set(err, ERROR_UNSUPPORTED, "a filter let a refused call pass");
	return 0;
}

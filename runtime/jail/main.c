/* main.c - tuckbox-jail: builds one sandbox, supervises it and takes it down. */
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/caller.h"
#include "jail/init.h"
#include "jail/launch.h"
#include "jail/limits/cgroup.h"
#include "jail/limits/disk.h"
#include "jail/limits/limits.h"
#include "jail/loop.h"
#include "jail/seccomp.h"
#include "jail/setup/bind.h"
#include "jail/setup/heir.h"
#include "jail/setup/loopback.h"
#include "jail/setup/mounts.h"
#include "jail/setup/proc_sizes.h"
#include "jail/setup/root.h"
#include "jail/setup/skeleton.h"
#include "jail/setup/upper.h"

static int receive_setup(struct jail *jail, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	if (channel_expect(SETUP_KEEPER_FD, SETUP_BEGIN, 0, &message, err) < 0)
		return -1;
	struct wire wire = wire_reader(&jail->arena, &message.body);
	wire_setup(&wire, &jail->setup);
	jail->spec = &jail->setup.spec;
	return wire_finish(&wire, err);
}

static int map_shared_usage(struct jail *jail, struct error *err)
{
	jail->shared_usage = mmap(NULL, sizeof(struct shared_usage), PROT_READ | PROT_WRITE,
	                          MAP_SHARED, SETUP_SHARED_USAGE_FD, 0);
	if (jail->shared_usage == MAP_FAILED)
		return error_errno(err, "map the shared usage");
	/* The shared usage is every sandbox's, so nothing inside this one may have it. */
	if (madvise(jail->shared_usage, sizeof(struct shared_usage), MADV_DONTFORK) < 0)
		return error_errno(err, "keep the shared usage from children");
	return 0;
}

/* Children inherit this, so that init and a process on its way to be the program are never open
 * to the programs beside them. */
static int close_to_inspection(struct jail *jail, struct error *err)
{
	jail->host_proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (jail->host_proc_fd < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "open /proc");
	umask(0);
	return 0;
}

static int enter(int namespaces, struct error *err)
{
	if (unshare(namespaces) == 0)
		return 0;
	error_errno(err, "create the sandbox's namespaces");
	return error_remedy(err, "run `tuckbox doctor`");
}

static int leave_keepers_mounts(struct jail *jail, struct error *err)
{
	(void)jail;
	return enter(CLONE_NEWNS, err);
}

/* The pid namespace is for the jail's children; the first of them is init. */
static int enter_namespaces(struct jail *jail, struct error *err)
{
	const char *hostname = jail->spec->hostname;

	if (enter(CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
	                  (jail->order.leave_heir ? CLONE_NEWNS : 0),
	          err) < 0)
		return -1;
	if (sethostname(hostname, strlen(hostname)) < 0 || setdomainname("(none)", 6) < 0)
		return error_errno(err, "set the host name");
	return 0;
}

static int (*const steps[])(struct jail *jail, struct error *err) = {
	/* Once for a jail and all its heirs */
	receive_setup,
	heir_take_order,
	close_to_inspection,
	limits_check,
	seccomp_prepare,
	leave_keepers_mounts,
	skeleton_build,
	proc_sizes_prepare,
	root_mount,
	mounts_make_dev,
	root_shed_host,
	heir_leave,
	/* For each sandbox */
	map_shared_usage,
	cgroup_create,
	bind_open_all,
	disk_start,
	loopback_create,
	enter_namespaces,
	init_start,
	root_open,
	mounts_make_own,
	init_await,
	mounts_make_rest,
	root_enter,
	launch_ahead,
};

static int build(struct jail *jail, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i](jail, err) < 0) {
			/* A damaged image shows as some step's failure to read it. */
			loop_check_servers(jail, err);
			return -1;
		}
	return 0;
}

int main(int argc, char **argv)
{
	static struct jail jail = { .first_channel = -1,
		                    .root_fd = -1,
		                    .template_fd = -1,
		                    .upper_fd = -1,
		                    .scratch_fd = -1,
		                    .cgroup_fd = -1,
		                    .disk.walker_fd = -1 };
	struct error err;

	jail.own_name = argc ? argv[0] : NULL;
	int status = build(&jail, &err);
	caller_add(&jail, jail.first_channel);
	if (status == 0)
		status = loop_run(&jail, &err);

	disk_end(&jail);
	init_end(&jail);
	for (struct caller *caller = jail.callers; caller && status < 0; caller = caller->next)
		channel_send_error(caller->fd, &err);
	cgroup_remove(&jail);
	upper_release(&jail);
	_exit(status < 0 || (jail.order.leave_heir && !skeleton_restore(&jail)));
}

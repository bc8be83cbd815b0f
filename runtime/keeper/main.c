/* main.c - tuckbox-keeper: holds one user's images mounted, and starts their jails. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "keeper/delegation.h"
#include "keeper/guard.h"
#include "keeper/loop.h"
#include "keeper/pool.h"
#include "keeper/scratch.h"
#include "keeper/stage.h"
#include "keeper/starter.h"
#include "sandbox/keeper.h"

static int begin(struct keeper *keeper, struct error *err)
{
	starter_forget();
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    getrandom(&keeper->id, sizeof(keeper->id), GRND_INSECURE) < 0)
		return error_errno(err, "start the keeper");
	keeper->facts.pid = getpid();
	keeper->build = build_stamp();
	keeper->network = network_stamp();
	return 0;
}

static int (*const steps[])(struct keeper *keeper, struct error *err) = {
	begin, delegation_find, pool_create, guard_open, stage_enter, scratch_open, keeper_loop_run,
};

int main(int argc, char **argv)
{
	static struct keeper keeper = { .base_fd = -1,
		                        .pool_fd = -1,
		                        .clients.max_count = SIZE_MAX };
	struct error err;
	int status = 0;

	if (argc < 4 || argc > 5) {
		fprintf(stderr, "tuckbox starts this program by itself; see tuckbox(7)\n");
		return 125;
	}
	keeper.runtime_dir = argv[1];
	keeper.cache_dir = argv[2];
	keeper.cgroup_setting = argv[3];
	keeper.scoped = argc == 5;
	if (delegation_restart_in_scope(&keeper))
		return 0;
	keeper.daemon = keeper_daemon(keeper.runtime_dir);
	if ((keeper.clients.listen_fd = daemon_begin(&keeper.daemon, &err)) < 0)
		status = -1;
	for (size_t i = 0; i < ARRAY_SIZE(steps) && status == 0; i++)
		status = steps[i](&keeper, &err);

	const struct daemon aside = daemon_aside(&keeper.daemon, getpid());
	daemon_remove(&keeper.daemon, DAEMON_LOCK_FD);
	daemon_remove(&aside, DAEMON_LOCK_FD);
	/* The other callers start a keeper each, and learn the reason from that. */
	if (status < 0)
		channel_send_error(DAEMON_CALLER_FD, &err);
	pool_remove(&keeper);
	_exit(status < 0);
}

/* starter.c - what the keeper has from whoever happened to start it, and must not hand on. */
#include "keeper/starter.h"

#include <linux/keyctl.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scope.h"

/* Those that can end a program or fail its calls. */
static const int resources[] = { RLIMIT_CPU,   RLIMIT_FSIZE,  RLIMIT_DATA, RLIMIT_AS,
	                         RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_STACK };

static rlim_t hard_limit(pid_t pid, int resource)
{
	struct rlimit limit = { 0 };

	prlimit(pid, resource, NULL, &limit);
	return limit.rlim_max;
}

void starter_forget(void)
{
	umask(077);
	if (sched_get_priority_max(sched_getscheduler(0)) > 0) /* real time */
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	/* A debugger turns address randomisation off. */
	personality((unsigned long)personality(0xffffffff) & PER_MASK);
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		rlim_t most = hard_limit(0, resources[i]);
		if (resources[i] != RLIMIT_STACK) /* whose soft limit lays out the address space */
			setrlimit(resources[i], &(struct rlimit){ most, most });
	}
}

bool starter_limits_below_peer(int fd)
{
	struct ucred peer = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (hard_limit(peer.pid, resources[i]) > hard_limit(0, resources[i]))
			return true;
	/* The system call gives 20 less the nice value, and -1 only for a process that has gone. */
	return syscall(SYS_getpriority, PRIO_PROCESS, peer.pid) >
	       syscall(SYS_getpriority, PRIO_PROCESS, 0);
}

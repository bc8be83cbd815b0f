/* pidns_call.c - making system calls from inside the sandbox's pid namespace. */
#include "jail/pidns_call.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>

#include "base/scope.h"

int pidns_call_run(int (*function)(void *context), void *context)
{
	/* A process that the function forks lives on its copy of this until it is the program. */
	static alignas(16) char stack[1 << 19];
	sigset_t all, before;
	int status = -1;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	/* Not CLONE_VFORK: a program that stopped the child would then stop its own supervisor. */
	pid_t pid =
		clone(function, stack + sizeof(stack), CLONE_VM | CLONE_FILES | SIGCHLD, context);
	while (pid > 0 && waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
		kill(pid, SIGKILL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return status == 0 ? 0 : -1;
}

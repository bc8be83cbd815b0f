/* fork.c - the fork(2) of an interpreter that is to be a template.
 *
 * Its first child is saved, and never returns. Each process that is resumed from the template
 * returns in that child's place. So the interpreter and its libraries do for each run all that they
 * do for the child of a fork: they renew their locks, threads and seeds. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "template/layout.h"
#include "template/machine.h"
#include "template/save.h"

enum { SIGNAL_COUNT = 64, MAX_FDS = 64, THREADS_FIELD = 20 };

/* glibc's other name for its fork. The loader has no such symbol when it only resumes. */
extern pid_t __fork(void) __attribute__((weak, visibility("default")));

/* What the kernel keeps for a process, besides its memory. */
struct kernel_state {
	struct {
		uintptr_t handler, flags, restorer;
		uint64_t mask;
	} actions[SIGNAL_COUNT];
	uint64_t blocked;
	stack_t signal_stack;
	uintptr_t thread_pointer, robust_list, robust_list_bytes;
	pid_t *tid;
	bool open[MAX_FDS];
};

static void read_state(struct kernel_state *state)
{
	for (int i = 0; i < SIGNAL_COUNT; i++)
		SYSCALL(rt_sigaction, i + 1, 0, &state->actions[i], sizeof(state->blocked));
	SYSCALL(rt_sigprocmask, SIG_BLOCK, 0, &state->blocked, sizeof(state->blocked));
	SYSCALL(sigaltstack, 0, &state->signal_stack);
	SYSCALL(get_robust_list, 0, &state->robust_list, &state->robust_list_bytes);
	if (SYSCALL(prctl, PR_GET_TID_ADDRESS, &state->tid) < 0 || !state->tid)
		SYSCALL(exit_group, 1);
	state->thread_pointer = machine_thread_pointer();
	for (int fd = STDERR_FILENO + 1; fd < MAX_FDS; fd++)
		state->open[fd] = SYSCALL(fcntl, fd, F_GETFD) >= 0;
}

/* A descriptor that was open is now one of /dev/null, for the interpreter to close or replace. */
static void reserve_descriptors(const struct kernel_state *state)
{
	for (int fd = 0; fd < MAX_FDS; fd++) {
		if (!state->open[fd])
			continue;
		long null_fd = SYSCALL(openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC);
		if (SYSCALL(dup3, null_fd, fd, O_CLOEXEC) >= 0)
			SYSCALL(close, null_fd);
	}
}

static void restore_state(const struct kernel_state *state)
{
	machine_set_thread_pointer(state->thread_pointer);
	*state->tid = (pid_t)SYSCALL(set_tid_address, state->tid);
	SYSCALL(set_robust_list, state->robust_list, state->robust_list_bytes);
	reserve_descriptors(state);
	SYSCALL(sigaltstack, &state->signal_stack);
	SYSCALL(rt_sigprocmask, SIG_SETMASK, &state->blocked, 0, sizeof(state->blocked));
	for (int i = 0; i < SIGNAL_COUNT; i++)
		if (state->actions[i].handler)
			SYSCALL(rt_sigaction, i + 1, &state->actions[i], 0, sizeof(state->blocked));
}

static void save_and_resume(void)
{
	struct kernel_state state = { 0 };

	read_state(&state);
	const struct leftovers left = *(struct leftovers *)machine_suspend(save_memory);
	restore_state(&state);
	SYSCALL(munmap, left.library.start, left.library.end - left.library.start);
	SYSCALL(munmap, left.stack.start, left.stack.end - left.stack.start);
}

/* A thread or a child that outlasts the fork would be missing from every run. A library that is
 * ready for forks has ended its threads by now. */
static _Noreturn void await_saving(pid_t child)
{
	int status = 1;

	SYSCALL(wait4, child, &status);
	bool is_alone = save_stat_field(THREADS_FIELD) == 1 &&
	                SYSCALL(wait4, -1, 0, WNOHANG | __WALL) == -ECHILD;
	for (;;)
		SYSCALL(exit_group, status != 0 || !is_alone);
}

__attribute__((visibility("default"))) pid_t fork(void)
{
	static bool is_resumed;
	pid_t pid = __fork();

	if (is_resumed || pid < 0)
		return pid;
	if (pid > 0)
		await_saving(pid);
	is_resumed = true;
	save_and_resume();
	return 0;
}

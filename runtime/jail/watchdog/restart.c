/* restart.c - deferring a signal that has interrupted a call on its way to init. */
#include "jail/watchdog/restart.h"

#include <elf.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "jail/watchdog/ids.h"

enum { NO_CALL = -1 };

/* With id_calls, those that init may answer. None of them waits for anything else. */
static const int answered_calls[] = {
#ifdef SYS_rename
	SYS_rename,       SYS_chmod,
#endif
#ifdef SYS_renameat
	SYS_renameat,
#endif
	SYS_renameat2,    SYS_fchmod,       SYS_fchmodat,
	SYS_sysinfo,      SYS_MAP,          SYS_sched_getaffinity,
	SYS_memfd_create, SYS_setsockopt,   SYS_prctl,
	SYS_setitimer,    SYS_timer_create, SYS_set_tid_address,
};

static inline bool read_registers(pid_t tid, void *out, size_t size)
{
	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ out, size }) == 0;
}

/* On ARM the kernel has already moved the thread back onto the call's instruction. One that was
 * only about to make the call looks the same, and takes no harm. */
static long interrupted_call(pid_t tid)
{
#if defined(__x86_64__)
	enum { ERESTARTSYS = 512 };
	struct user_regs_struct now;

	if (read_registers(tid, &now, sizeof(now)) && (long)now.rax == -ERESTARTSYS)
		return (long)now.orig_rax;
#elif defined(__aarch64__)
	struct user_regs_struct now;

	if (read_registers(tid, &now, sizeof(now)) &&
	    (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, now.pc, 0) == 0xd4000001)
		return (long)now.regs[8];
#elif defined(__arm__)
	enum { NUMBER = 7, PC = 15, STATUS = 16, THUMB = 1 << 5 };
	unsigned long now[18];

	if (read_registers(tid, now, sizeof(now))) {
		uint32_t code = (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, now[PC], 0);
		if (now[STATUS] & THUMB ? (uint16_t)code == 0xdf00 : code == 0xef000000)
			return (long)now[NUMBER];
	}
#else
	(void)tid;
#endif
	return NO_CALL;
}

/* A traced thread is woken even by a signal that it ignores, and epoll_wait and a few others then
 * fail. This has them start again, unless a handler runs. */
static void restart_unless_handled(pid_t tid)
{
#ifdef __x86_64__
	enum { ERESTARTNOHAND = 514 };
	struct user_regs_struct now;

	if (read_registers(tid, &now, sizeof(now)) && (long)now.rax == -EINTR &&
	    (long)now.orig_rax >= 0 && now.orig_rax != SYS_close && now.orig_rax != SYS_connect)
		ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax),
		       -(long)ERESTARTNOHAND);
#else
	(void)tid;
#endif
}

static bool is_answered(long number)
{
	for (size_t i = 0; i < ARRAY_SIZE(answered_calls); i++)
		if (answered_calls[i] == number)
			return true;
	for (const struct id_call *call = id_calls; call->answer; call++)
		if (call->number == number)
			return true;
	return false;
}

static bool enters_call(pid_t tid)
{
	struct __ptrace_syscall_info info;

	return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0 &&
	       info.op == PTRACE_SYSCALL_INFO_ENTRY;
}

/* The kernel queues a signal again if it is blocked by the time that the tracer lets it through. */
void restart_hear_stop(pid_t tid, int status, uint64_t *deferred)
{
	const int signal = status >> 16 ? 0 : WSTOPSIG(status);
	uint64_t wanted = 0, mask;

	if (signal == CALL_STOP)
		wanted = *deferred && enters_call(tid) ? *deferred : 0;
	else if (signal && is_answered(interrupted_call(tid)))
		wanted = *deferred | UINT64_C(1) << (signal - 1);
	else if (signal)
		restart_unless_handled(tid);
	if (wanted == *deferred || ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) < 0)
		return;
	mask = (mask & ~*deferred) | wanted;
	if (ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask) == 0)
		*deferred = wanted;
}

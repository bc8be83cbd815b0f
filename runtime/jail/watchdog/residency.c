/* residency.c - counting the pages of anonymous shared memory that no page table has. */
#include "jail/watchdog/residency.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/processes.h"
#include "jail/watchdog/refusal.h"
#include "jail/watchdog/restart.h"
#include "jail/watchdog/trace.h"

#if defined(__x86_64__)
static const unsigned char call_instruction[] = { 0x0f, 0x05 };
#define STACK_POINTER(registers) (registers).rsp
#define RESULT(registers) (registers).rax

static void load_call(struct user_regs_struct *registers, uint64_t at, const uint64_t arguments[3])
{
	registers->rip = at;
	registers->orig_rax = (uint64_t)-1; /* or the kernel would restart the interrupted call */
	registers->rax = SYS_mincore;
	registers->rdi = arguments[0];
	registers->rsi = arguments[1];
	registers->rdx = arguments[2];
}
#elif defined(__aarch64__)
static const unsigned char call_instruction[] = { 0x01, 0x00, 0x00, 0xd4 };
#define STACK_POINTER(registers) (registers).sp
#define RESULT(registers) (registers).regs[0]

static void load_call(struct user_regs_struct *registers, uint64_t at, const uint64_t arguments[3])
{
	registers->pc = at;
	registers->regs[8] = SYS_mincore;
	memcpy(registers->regs, arguments, 3 * sizeof(*arguments));
}
#endif

#ifdef RESULT

/* mincore writes a byte for each page, into the page of the thread's stack that is in use. */
enum { VECTOR_BYTES = 4096, MAX_VDSO_BYTES = 1 << 16, MAX_MEASURE_US = 5000000 };

/* A thread that is being borrowed, and all that must be put back. */
struct loan {
	struct watchdog *watchdog;
	pid_t tid;
	uint64_t deadline_us, instruction, vector;
	struct user_regs_struct registers;
	uint64_t signal_mask;
	char stack[VECTOR_BYTES];
};

static bool copy_memory(pid_t tid, uint64_t address, void *local, size_t size, bool write)
{
	const struct iovec here = { local, size };
	const struct iovec there = { (void *)address, size }; /* NOLINT: an address in the tracee */

	return (write ? process_vm_writev : process_vm_readv)(tid, &here, 1, &there, 1, 0) ==
	       (ssize_t)size;
}

static bool copy_registers(pid_t tid, struct user_regs_struct *registers, bool write)
{
	struct iovec set = { registers, sizeof(*registers) };

	return ptrace(write ? PTRACE_SETREGSET : PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0 &&
	       set.iov_len == sizeof(*registers);
}

/* Returns its status, or 0 if it has exited, which is left for the loop to reap. */
static int await_stop(const struct loan *loan)
{
	while (clock_now_us() < loan->deadline_us) {
		siginfo_t info = { 0 };
		int status = 0;
		if (waitid(P_PID, (id_t)loan->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) <
		            0 ||
		    (info.si_pid && info.si_code != CLD_TRAPPED))
			return 0;
		if (info.si_pid && waitpid(loan->tid, &status, WNOHANG | __WALL) > 0)
			return status;
		usleep(20);
	}
	return 0;
}

/* Lets it go as far as the next entry to or exit from a system call. */
static bool step(const struct loan *loan)
{
	for (long signal = 0;;) {
		int status =
			ptrace(PTRACE_SYSCALL, loan->tid, 0, signal) < 0 ? 0 : await_stop(loan);
		if (!status || WSTOPSIG(status) == CALL_STOP)
			return status != 0;
		/* Any other signal is blocked, unless the call itself has caused it. */
		if (!(status >> 16) && WSTOPSIG(status) != SIGSTOP)
			return false;
		signal = status >> 16 ? 0 : SIGSTOP;
	}
}

/* A filter of the program's own could answer in the kernel's place. */
static bool may_call(const struct watchdog *watchdog, pid_t pid, pid_t tid)
{
	struct proc_status status;
	struct error ignored;

	return refusal_allows(watchdog->filter, SYS_mincore) &&
	       proc_read_status(watchdog->proc_fd, pid, tid, &status, &ignored) == 0 &&
	       status.seccomp_filters == watchdog->scanner.kernel.own_filters;
}

static bool find_instruction(struct loan *loan, const struct process_weight *weight)
{
	static char vdso[MAX_VDSO_BYTES];
	size_t size = MIN(weight->vdso_length, sizeof(vdso));
	const char *found = copy_memory(loan->tid, weight->vdso_start, vdso, size, false)
	                            ? memmem(vdso, size, call_instruction, sizeof(call_instruction))
	                            : NULL;

	loan->instruction = found ? weight->vdso_start + (uint64_t)(found - vdso) : 0;
	return found;
}

static bool borrow(struct loan *loan, pid_t pid)
{
	struct watchdog *watchdog = loan->watchdog;
	const struct process *process = processes_find(watchdog, pid);
	const struct tracee *tracee = trace_find(watchdog, loan->tid);
	uint64_t all = UINT64_MAX;

	if (!process || !tracee || !may_call(watchdog, pid, loan->tid))
		return false;
	int status = tracee->stopped ? tracee->status : await_stop(loan);
	if (!status)
		return false;
	/* In the middle of a fork, or with a signal in hand, it is stopped again just after. */
	while (status && status >> 16 != PTRACE_EVENT_STOP) {
		ptrace(PTRACE_INTERRUPT, loan->tid, 0, 0);
		ptrace(PTRACE_CONT, loan->tid, 0,
		       status >> 16 || WSTOPSIG(status) == CALL_STOP ? 0L : (long)WSTOPSIG(status));
		trace_find(watchdog, loan->tid)->stopped = false;
		status = await_stop(loan);
	}
	if (!status)
		return false;
	trace_hear_stop(watchdog, loan->tid, status);
	if (!find_instruction(loan, &process->weight) ||
	    !copy_registers(loan->tid, &loan->registers, false))
		return false;
	loan->vector = STACK_POINTER(loan->registers) & ~(uint64_t)(VECTOR_BYTES - 1);
	return copy_memory(loan->tid, loan->vector, loan->stack, VECTOR_BYTES, false) &&
	       ptrace(PTRACE_GETSIGMASK, loan->tid, sizeof(all), &loan->signal_mask) == 0 &&
	       ptrace(PTRACE_SETSIGMASK, loan->tid, sizeof(all), &all) == 0;
}

/* It ends in the kind of stop that it began in, from which an interrupted call is restarted. A
 * thread that cannot be put back must not go on. */
static void give_back(struct loan *loan)
{
	int status = 0;

	loan->deadline_us = clock_now_us() + MAX_MEASURE_US;
	if (copy_registers(loan->tid, &loan->registers, true) &&
	    copy_memory(loan->tid, loan->vector, loan->stack, VECTOR_BYTES, true) &&
	    ptrace(PTRACE_SETSIGMASK, loan->tid, sizeof(uint64_t), &loan->signal_mask) == 0 &&
	    ptrace(PTRACE_INTERRUPT, loan->tid, 0, 0) == 0 &&
	    ptrace(PTRACE_CONT, loan->tid, 0, 0) == 0)
		status = await_stop(loan);
	if (status)
		trace_hear_stop(loan->watchdog, loan->tid, status);
	else
		kill(loan->tid, SIGKILL);
}

/* Returns how many of the `length` bytes at `start` are certain to be holes. */
static uint64_t count_holes(const struct loan *loan, uint64_t start, uint64_t length)
{
	uint64_t page_bytes = (uint64_t)getpagesize(), holes = 0;
	unsigned char vector[VECTOR_BYTES];

	for (uint64_t done = 0, part; done < length; done += part) {
		struct user_regs_struct registers = loan->registers;
		part = MIN(length - done, VECTOR_BYTES * page_bytes);
		load_call(&registers, loan->instruction,
		          (uint64_t[]){ start + done, part, loan->vector });
		if (clock_now_us() > loan->deadline_us - MAX_MEASURE_US / 2 ||
		    !copy_registers(loan->tid, &registers, true) || !step(loan) || !step(loan) ||
		    !copy_registers(loan->tid, &registers, false) || RESULT(registers) != 0 ||
		    !copy_memory(loan->tid, loan->vector, vector, sizeof(vector), false))
			break;
		for (uint64_t page = 0; page < part / page_bytes; page++)
			holes += vector[page] & 1 ? 0 : page_bytes;
	}
	return holes;
}

uint64_t residency_measure(struct watchdog *watchdog)
{
	const struct scan *scan = &watchdog->scanner.scan;
	uint64_t deadline_us = clock_now_us() + MAX_MEASURE_US, inode = 0, covered = 0, holes = 0;
	struct loan loan = { .watchdog = watchdog };
	bool borrowed = false;

	/* Each byte of a region is asked for once, through the first mapping that has it. */
	BUFFER_FOR_EACH (struct region_mapping, mapping, &scan->region_mappings) {
		uint64_t skipped = mapping->inode == inode ? less(covered, mapping->offset) : 0;
		if (skipped >= mapping->length)
			continue;
		if (loan.tid != mapping->thread) {
			if (borrowed)
				give_back(&loan);
			loan.tid = mapping->thread;
			loan.deadline_us = deadline_us;
			borrowed = borrow(&loan, mapping->pid);
		}
		if (!borrowed)
			continue;
		holes += count_holes(&loan, mapping->start + skipped, mapping->length - skipped);
		inode = mapping->inode;
		covered = mapping->offset + mapping->length;
	}
	if (borrowed)
		give_back(&loan);
	return less(scan->region_size_bytes, holes);
}

#else

uint64_t residency_measure(struct watchdog *watchdog)
{
	return watchdog->scanner.scan.region_size_bytes;
}

#endif

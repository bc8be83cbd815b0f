/* filter.h - a compiled seccomp filter, as the keeper hands it to the jail in a memfd. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

/* Added to the errno of a rule that no profile can override. The jail takes it off again. */
enum { FILTER_GUARD = 0x8000 };

/* In place of an errno: the call goes through, but the jail remembers that it was made. */
enum { FILTER_NOTICE = 0x4000 };

/* In place of an errno, for chmod and its relatives: the mode is set, less setuid and setgid. */
enum { FILTER_DROP_SETID = 0x2000 };

enum { FILTER_MAX_CALLS = 640, FILTER_NAME_SIZE = 32 };

/* The program returns ALLOW, ERRNO or KILL_PROCESS. It uses only the instructions that libseccomp
 * writes: absolute loads, AND, jumps on constants and returns.
 *
 * The jail has refusals sent to itself, so that it can report them, and answers as the program
 * says. ERRNO(0) and ERRNO(ENOSYS) stay in the kernel and are not reported. A number that is not in
 * `calls` gets ENOSYS. */
struct filter {
	uint32_t arch; /* AUDIT_ARCH_ of the numbers below */
	uint32_t length, call_count;
	struct filter_call {
		int32_t number;
		char name[FILTER_NAME_SIZE];
	} calls[FILTER_MAX_CALLS]; /* every system call known for this architecture */
	struct sock_filter program[BPF_MAXINSNS];
};

/* Every filter lets a process set its own RLIMIT_NOFILE if it gives prlimit64 this as a fifth
 * argument, which the kernel ignores. It is no secret: the call can raise no hard limit. */
enum { FILTER_OWN_CALL = 0x7475636b };

/* What else a process calls between loading the filter and becoming the program. */
#define FILTER_NEEDED_CALLS                                                                        \
	"brk chdir close dup3 execve exit_group ioctl mmap mmap2 munmap pread64 recvmsg sendmsg"

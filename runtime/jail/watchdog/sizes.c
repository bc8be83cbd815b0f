/* sizes.c - answering the system calls that tell the machine's size with the sandbox's.
 *
 * Where no answer can be given, the kernel's is the right error. */
#include "jail/watchdog/sizes.h"

#include <sys/sysinfo.h>

#include "base/cores.h"
#include "base/file.h"

/* libc's sysconf has the number of pages from here. */
int sizes_answer_sysinfo(const struct call *call)
{
	struct sysinfo host, own = { .mem_unit = sizeof(long) == 4 ? 1024 : 1 };
	uint64_t total_kib, free_kib;
	char text[1024];

	if (sysinfo(&host) < 0 ||
	    file_peek(call->watchdog->proc_fd, "meminfo", text, sizeof(text)) < 0 ||
	    file_field(text, "MemTotal:", &total_kib) < 0 ||
	    file_field(text, "MemFree:", &free_kib) < 0)
		return CALL_GOES_ON;
	own.uptime = host.uptime;
	own.procs = host.procs;
	for (size_t i = 0; i < ARRAY_SIZE(own.loads); i++)
		own.loads[i] = host.loads[i];
	own.totalram = (unsigned long)(total_kib * 1024 / own.mem_unit);
	own.freeram = (unsigned long)(free_kib * 1024 / own.mem_unit);

	/* The rest is padding, of which musl has more than the kernel. */
	size_t size = offsetof(struct sysinfo, mem_unit) + sizeof(own.mem_unit);
	return call_write_memory(call, 0, &own, size) ? CALL_SUCCEEDS : CALL_GOES_ON;
}

/* The program still runs on any core. Pinning it would crowd all sandboxes onto the first ones. */
int sizes_answer_affinity(struct call *call)
{
	pid_t tid = (pid_t)call->notice.data.args[0] ?: (pid_t)call->notice.pid;
	cpu_set_t cores;

	call->value = syscall(SYS_sched_getaffinity, tid,
	                      MIN((unsigned)call->notice.data.args[1], sizeof(cores)), &cores);
	if (call->value < 0 || cores_first(tid, call->watchdog->cores, &cores) < 0 ||
	    !call_write_memory(call, 2, &cores, (size_t)call->value))
		return CALL_GOES_ON;
	return CALL_SUCCEEDS;
}

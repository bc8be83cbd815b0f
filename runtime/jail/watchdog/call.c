/* call.c - reaching the memory and descriptors of a process that waits in a system call. */
#include "jail/watchdog/call.h"

#include <sys/pidfd.h>
#include <sys/uio.h>

#include "base/file.h"
#include "jail/watchdog/proc_file.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): addresses in the program */
ssize_t call_read_memory(const struct call *call, int index, void *out, size_t size)
{
	uintptr_t address = (uintptr_t)call->notice.data.args[index];
	size_t first = MIN(size, (size_t)getpagesize() - address % (size_t)getpagesize());
	const struct iovec here = { out, size };
	const struct iovec there[] = { { (void *)address, first },
		                       { (void *)(address + first), size - first } };

	return process_vm_readv((pid_t)call->notice.pid, &here, 1, there, 2, 0);
}

bool call_write_memory(const struct call *call, int index, const void *data, size_t size)
{
	const struct iovec here = { (void *)data, size };
	const struct iovec there = { (void *)(uintptr_t)call->notice.data.args[index], size };

	return process_vm_writev((pid_t)call->notice.pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}
/* NOLINTEND(performance-no-int-to-ptr) */

int call_copy_descriptor(const struct call *call, int number)
{
	pid_t tid = (pid_t)call->notice.pid;
	AUTO_CLOSE int pidfd = pidfd_open(tid, O_EXCL); /* PIDFD_THREAD, from Linux 6.9 */
	struct error ignored;
	uint64_t pid;

	if (pidfd < 0 &&
	    file_read_number(call->watchdog->proc_fd, proc_path(tid, tid, "status").text,
	                     "Tgid:", &pid, &ignored) == 0)
		pidfd = pidfd_open((pid_t)pid, 0);
	return pidfd < 0 ? -1 : pidfd_getfd(pidfd, number, 0);
}

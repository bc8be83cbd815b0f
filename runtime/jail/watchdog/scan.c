/* scan.c - the thread that makes full scans. */
#include "jail/watchdog/scan.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "jail/thread.h"
#include "jail/watchdog/descriptors.h"
#include "jail/watchdog/mappings.h"
#include "jail/watchdog/proc_file.h"

static int read_mount_id(const struct scanner *scanner, int fd, uint64_t *out, struct error *err)
{
	char path[48];

	snprintf(path, sizeof(path), "self/fdinfo/%d", fd);
	return file_read_number(scanner->proc_fd, path, "mnt_id:", out, err);
}

static int learn_shares(struct kernel_facts *kernel, int proc_fd, struct error *err)
{
	uint64_t epoll_items, pipe_pages;

	if (file_read_number(proc_fd, "sys/fs/epoll/max_user_watches", "", &epoll_items, err) < 0 ||
	    file_read_number(proc_fd, "sys/fs/pipe-user-pages-soft", "", &pipe_pages, err) < 0)
		return -1;
	/* The kernel refuses to send a descriptor while the user has more in flight than the sender
	 * may open, as a rule 1,024. One message can carry 253. */
	kernel->shares[HOARD_IN_FLIGHT] = 320;
	kernel->shares[HOARD_EPOLL_ITEMS] = epoll_items / 2;
	kernel->shares[HOARD_PIPE_BYTES] =
		pipe_pages ? pipe_pages * (uint64_t)getpagesize() / 4 * 3 : UINT64_MAX;
	return 0;
}

static int learn_kernel(struct scanner *scanner, struct error *err)
{
	struct kernel_facts *kernel = &scanner->kernel;
	int proc_fd = scanner->proc_fd, ends[2] = { -1, -1 }, send_buffer = 0;
	int piped = pipe2(ends, O_CLOEXEC);
	AUTO_CLOSE int read_fd = ends[0], write_fd = ends[1];
	AUTO_CLOSE int memfd = memfd_create("", MFD_CLOEXEC);
	AUTO_CLOSE int socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct proc_status own;
	struct stat shmem;

	if (piped < 0 || fstat(memfd, &shmem) < 0 ||
	    getsockopt(socket_fd, SOL_SOCKET, SO_SNDBUF, &send_buffer,
	               &(socklen_t){ sizeof(send_buffer) }) < 0)
		return error_errno(err, "make a pipe, a memfd and a socket");
	if (read_mount_id(scanner, memfd, &kernel->shmem_mount, err) < 0 ||
	    read_mount_id(scanner, read_fd, &kernel->pipe_mount, err) < 0 ||
	    read_mount_id(scanner, scanner->done_fd, &kernel->anon_mount, err) < 0 ||
	    file_read_number(proc_fd, "sys/fs/pipe-max-size", "", &kernel->max_pipe_bytes, err) <
	            0 ||
	    learn_shares(kernel, proc_fd, err) < 0 ||
	    proc_read_status(proc_fd, 1, 1, &own, err) != 0)
		return -1;
	kernel->shmem_device = shmem.st_dev;
	kernel->send_buffer_bytes = (uint64_t)send_buffer;
	kernel->own_filters = own.seccomp_filters + 1;
	kernel->known = true;
	return 0;
}

static int scan_all(struct scanner *scanner, struct error *err)
{
	struct scan *scan = &scanner->scan;

	scan->memfd_inodes.size = 0;
	scan->missed_descriptors = false;
	scan->ownerless_bytes = scan->unlinked_bytes = 0;
	BUFFER_FOR_EACH (struct scanned_process, process, &scan->processes) {
		process->weight.kernel_bytes = 0;
		memset(process->weight.hoarded, 0, sizeof(process->weight.hoarded));
	}
	if (!scanner->kernel.known && learn_kernel(scanner, err) < 0)
		return -1;
	if (scan->weighs_memory && mappings_scan(scanner, err) < 0)
		return -1;
	return descriptors_scan(scanner, err);
}

static void *serve(void *context)
{
	struct scanner *scanner = context;
	struct scan *scan = &scanner->scan;

	while (TEMP_FAILURE_RETRY(sem_wait(&scanner->start)) == 0) {
		uint64_t before_us = clock_cpu_us();
		scan->status = scan_all(scanner, &scan->error);
		scan->cost_us = clock_cpu_us() - before_us;
		atomic_thread_fence(memory_order_release);
		eventfd_write(scanner->done_fd, 1);
	}
	abort();
}

int scanner_open(struct scanner *scanner, int proc_fd, struct error *err)
{
	scanner->proc_fd = proc_fd;
	scanner->done_fd = eventfd(0, EFD_CLOEXEC);
	if (scanner->done_fd < 0 || sem_init(&scanner->start, 0, 0) < 0)
		return error_errno(err, "start the watchdog");
	return thread_start(serve, scanner, err);
}

void scanner_start(struct scanner *scanner)
{
	sem_post(&scanner->start);
}

void scanner_finish(struct scanner *scanner)
{
	eventfd_read(scanner->done_fd, &(eventfd_t){ 0 });
	atomic_thread_fence(memory_order_acquire);
}

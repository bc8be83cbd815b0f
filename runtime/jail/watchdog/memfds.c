/* memfds.c - the files that programs make with memfd_create(2). */
#include "jail/watchdog/memfds.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { INODE_BYTES = 1024 };

struct memfd {
	int fd; /* O_PATH, so that it holds no lock and no right to write */
	uint64_t inode;
	bool held;
	bool is_new; /* no scan has started since it was made */
};

int memfds_create(struct watchdog *watchdog, const char *name, unsigned flags)
{
	AUTO_CLOSE int fd = memfd_create(name, flags | MFD_CLOEXEC);
	struct stat file;
	char path[32];

	if (fd < 0 || fstat(fd, &file) < 0)
		return -1;
	snprintf(path, sizeof(path), "self/fd/%d", fd);
	const struct memfd kept = { openat(watchdog->proc_fd, path, O_PATH | O_CLOEXEC),
		                    file.st_ino, false, watchdog->meter.scanning };
	if (kept.fd < 0)
		return -1;
	buffer_add(&watchdog->requests.memfds, &kept, sizeof(kept));
	return take_fd(&fd);
}

int memfds_weigh(const struct watchdog *watchdog, struct memfd_weight *out, struct error *err)
{
	*out = (struct memfd_weight){ 0 };
	BUFFER_FOR_EACH (struct memfd, memfd, &watchdog->requests.memfds) {
		struct stat file;
		if (fstat(memfd->fd, &file) < 0)
			return error_errno(err, "weigh a memfd");
		uint64_t bytes = (uint64_t)file.st_blocks * 512 + INODE_BYTES;
		out->all_bytes += bytes;
		out->held_bytes += memfd->held ? bytes : 0;
		out->unheld_count += !memfd->held;
	}
	return 0;
}

static int by_bytes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

void memfds_update(struct watchdog *watchdog)
{
	const struct scan *scan = &watchdog->scanner.scan;
	struct buffer *all = &watchdog->requests.memfds;
	struct memfd *kept = (struct memfd *)all->data;
	size_t found = scan->memfd_inodes.size / sizeof(uint64_t), count = 0;

	if (found)
		qsort(scan->memfd_inodes.data, found, sizeof(uint64_t), by_bytes);
	BUFFER_FOR_EACH (struct memfd, memfd, all) {
		memfd->held = found && bsearch(&memfd->inode, scan->memfd_inodes.data, found,
		                               sizeof(uint64_t), by_bytes);
		/* A running program can move a descriptor out of a scan's way. */
		if (!memfd->held && !memfd->is_new && scan->paused && !scan->missed_descriptors) {
			close(memfd->fd);
			continue;
		}
		memfd->is_new = false;
		kept[count++] = *memfd;
	}
	all->size = count * sizeof(*kept);
}

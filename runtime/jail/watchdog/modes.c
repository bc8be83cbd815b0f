/* modes.c - changing a file's mode for a program.
 *
 * Init has the program's uid and no power over files, so it can do no more than the program could,
 * as long as no path leads through its own descriptors in /proc. */
#include "jail/watchdog/modes.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "jail/watchdog/proc_file.h"

#define OWN_DESCRIPTORS "/proc/self/fd/"

static int open_start(const struct call *call, int dir_number, const char *path)
{
	pid_t tid = (pid_t)call->notice.pid;

	if (*path != '/' && dir_number != AT_FDCWD)
		return call_copy_descriptor(call, dir_number);
	return openat(call->watchdog->proc_fd,
	              proc_path(tid, tid, *path == '/' ? "root" : "cwd").text, O_PATH | O_CLOEXEC);
}

/* `index` is that of the path among the arguments. */
static int open_path(const struct call *call, int dir_number, int index, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
	char path[PATH_MAX + 1] = "", *end;

	if (call_read_memory(call, index, path, PATH_MAX) <= 0)
		return -1;
	/* This is how libc changes a mode without following a link. */
	if (strncmp(path, OWN_DESCRIPTORS, strlen(OWN_DESCRIPTORS)) == 0) {
		long number = strtol(path + strlen(OWN_DESCRIPTORS), &end, 10);
		if (!*end)
			return call_copy_descriptor(call, (int)number);
	}
	AUTO_CLOSE int start_fd = open_start(call, dir_number, path);
	if (start_fd < 0 || (!*path && (flags & AT_EMPTY_PATH)))
		return take_fd(&start_fd);
	how.flags |= flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0;
	how.resolve |= *path == '/' ? RESOLVE_IN_ROOT : 0;
	return (int)syscall(SYS_openat2, start_fd, path, &how, sizeof(how));
}

static int open_file(const struct call *call, mode_t *mode)
{
	const struct seccomp_data *data = &call->notice.data;

	*mode = (mode_t)data->args[1];
	if (data->nr == SYS_fchmod)
		return call_copy_descriptor(call, (int)data->args[0]);
#ifdef SYS_chmod
	if (data->nr == SYS_chmod)
		return open_path(call, AT_FDCWD, 0, 0);
#endif
	*mode = (mode_t)data->args[2];
	return open_path(call, (int)data->args[0], 1,
	                 data->nr == SYS_fchmodat ? 0 : (int)data->args[3]);
}

int modes_answer(const struct call *call)
{
	char path[32];
	mode_t mode;
	AUTO_CLOSE int fd = open_file(call, &mode);

	snprintf(path, sizeof(path), "self/fd/%d", fd);
	if (fd < 0 ||
	    fchmodat(call->watchdog->proc_fd, path, mode & (ACCESSPERMS | S_ISVTX), 0) < 0)
		return errno;
	return CALL_SUCCEEDS;
}

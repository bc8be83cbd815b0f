/* renames.c - the thread that holds a program's rename until its directories can be moved. */
#include "jail/watchdog/renames.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "jail/thread.h"
#include "jail/watchdog/copy_up.h"
#include "jail/watchdog/proc_file.h"

struct waiting_rename {
	int listener_fd;  /* a copy, since its task may end meanwhile */
	struct call call; /* without its task */
};

/* One of the two operands of a rename. */
struct operand {
	int dir_fd;
	const char *name;
	char path[PATH_MAX];
};

static void close_operand(struct operand *operand)
{
	close_slot(&operand->dir_fd);
}

/* A link of /proc would be followed as init, so it is refused. */
static int open_parent(int proc_fd, pid_t tid, int base, const char *parent)
{
	const struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		                      .resolve = RESOLVE_NO_MAGICLINKS |
		                                 (*parent == '/' ? RESOLVE_IN_ROOT : 0) };
	char link[24] = "cwd";

	if (*parent == '/')
		strcpy(link, "root");
	else if (base != AT_FDCWD)
		snprintf(link, sizeof(link), "fd/%d", base);
	AUTO_CLOSE int base_fd = openat(proc_fd, proc_path(tid, tid, link).text, (int)how.flags);
	return (int)syscall(SYS_openat2, base_fd, parent, &how, sizeof(how));
}

static bool find_operand(const struct call *call, int index, struct operand *out)
{
	const __u64 *args = call->notice.data.args;
	bool has_bases = true;

#ifdef SYS_rename
	has_bases = call->notice.data.nr != SYS_rename;
#endif
	int base = has_bases ? (int)args[index ? 2 : 0] : AT_FDCWD;
	ssize_t size = call_read_memory(call, has_bases ? 2 * index + 1 : index, out->path,
	                                sizeof(out->path));
	char *end = size > 0 ? memchr(out->path, '\0', (size_t)size) : NULL;
	if (!end)
		return false;
	while (end > out->path && end[-1] == '/')
		*--end = '\0';

	char *slash = strrchr(out->path, '/');
	const char *parent = !slash ? "." : slash == out->path ? "/" : out->path;
	out->name = slash ? slash + 1 : out->path;
	if (slash)
		*slash = '\0';
	out->dir_fd = open_parent(call->watchdog->proc_fd, (pid_t)call->notice.pid, base, parent);
	return out->dir_fd >= 0 && strcmp(out->name, ".") != 0 && strcmp(out->name, "..") != 0;
}

static bool is_directory(const struct operand *operand)
{
	struct stat seen;

	return fstatat(operand->dir_fd, operand->name, &seen, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(seen.st_mode);
}

static bool are_in_one_overlay(int first_fd, int second_fd)
{
	struct statx first, second;
	struct statfs system;

	return fstatfs(first_fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
	       statx(first_fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &first) == 0 &&
	       statx(second_fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &second) == 0 &&
	       first.stx_mnt_id == second.stx_mnt_id;
}

static bool is_still_waiting(const void *context)
{
	const struct waiting_rename *waiting = context;

	return ioctl(waiting->listener_fd, SECCOMP_IOCTL_NOTIF_ID_VALID,
	             &waiting->call.notice.id) == 0;
}

static void prepare(const struct waiting_rename *waiting)
{
	const struct seccomp_data *data = &waiting->call.notice.data;
	bool exchanges = data->nr == SYS_renameat2 && (data->args[4] & RENAME_EXCHANGE);
	__attribute__((cleanup(close_operand))) struct operand from, to;

	from.dir_fd = to.dir_fd = -1;
	if (!find_operand(&waiting->call, 0, &from) || !(exchanges || is_directory(&from)) ||
	    !find_operand(&waiting->call, 1, &to) || !are_in_one_overlay(from.dir_fd, to.dir_fd))
		return;
	if (is_directory(&from))
		copy_up_directory(from.dir_fd, from.name, is_still_waiting, waiting);
	if (exchanges && is_directory(&to))
		copy_up_directory(to.dir_fd, to.name, is_still_waiting, waiting);
}

static void *serve(void *context)
{
	const struct watchdog *watchdog = context;
	struct waiting_rename waiting;

	while (TEMP_FAILURE_RETRY(read(watchdog->rename_fds[0], &waiting, sizeof(waiting))) ==
	       sizeof(waiting)) {
		struct seccomp_notif_resp answer = { .id = waiting.call.notice.id,
			                             .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		prepare(&waiting);
		ioctl(waiting.listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
		close(waiting.listener_fd);
	}
	abort();
}

int renames_open(struct watchdog *watchdog, struct error *err)
{
	if (pipe2(watchdog->rename_fds, O_CLOEXEC) < 0 ||
	    fcntl(watchdog->rename_fds[1], F_SETFL, O_NONBLOCK) < 0)
		return error_errno(err, "create a pipe");
	return thread_start(serve, watchdog, err);
}

int renames_answer(const struct call *call)
{
	struct waiting_rename waiting = { fcntl(call->task->listener_fd, F_DUPFD_CLOEXEC, 0),
		                          { .watchdog = call->watchdog, .notice = call->notice } };

	if (waiting.listener_fd >= 0 &&
	    write(call->watchdog->rename_fds[1], &waiting, sizeof(waiting)) == sizeof(waiting))
		return CALL_ANSWERED;
	close_slot(&waiting.listener_fd);
	return CALL_GOES_ON;
}

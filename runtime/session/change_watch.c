/* change_watch.c - inotify on every directory of a workspace. */
#include "session/change_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/scope.h"
#include "base/tree.h"

enum {
	EVENTS = IN_OPEN | IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE,
	/* Watches come out of an allowance that the user's other programs share. */
	MAX_DIRECTORIES = 2048,
	/* Arming costs about as much as a save, so it waits for a run of calls that touch no file.
	 */
	QUIET_SAVES_TO_ARM = 3,
	/* After a failure the cause, such as a server's open log, is likely to stay. */
	QUIET_SAVES_TO_RETRY = 32,
};

struct survey {
	int watch_fd;
	dev_t device;
	unsigned directories;
};

/* Returns whether there was any but the opening of a directory. */
static bool read_events(int fd)
{
	char events[16 << 10];
	struct inotify_event event;
	bool any = false;
	ssize_t got;

	while ((got = read(fd, events, sizeof(events))) > 0)
		for (size_t at = 0; at < (size_t)got; at += sizeof(event) + event.len) {
			memcpy(&event, events + at, sizeof(event));
			any |= event.mask != (IN_OPEN | IN_ISDIR);
		}
	return any || errno != EAGAIN;
}

bool change_watch_is_unchanged(struct change_watch *watch)
{
	if (watch->is_open && read_events(watch->fd)) {
		watch->armed = false;
		watch->quiet_saves = 0;
	}
	return watch->armed;
}

/* A read lease is granted only if nobody has the file open for writing. A file with two names could
 * be opened through one whose directory is gone. */
static int watch_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct survey *survey = context;
	char path[32];

	(void)err;
	if (entry->depth == 0)
		survey->device = entry->stat.st_dev;
	if (entry->stat.st_dev != survey->device ||
	    (!S_ISREG(entry->stat.st_mode) && !S_ISDIR(entry->stat.st_mode)))
		return TREE_SKIP;

	AUTO_CLOSE int fd =
		openat(entry->dir_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (S_ISREG(entry->stat.st_mode))
		return entry->stat.st_nlink > 1 ? -1 : fcntl(fd, F_SETLEASE, F_RDLCK);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return ++survey->directories > MAX_DIRECTORIES ||
	                       inotify_add_watch(survey->watch_fd, path, EVENTS) < 0
	               ? -1
	               : 0;
}

void change_watch_arm(struct change_watch *watch, int workspace_fd)
{
	struct error ignored;

	if (++watch->quiet_saves % QUIET_SAVES_TO_RETRY == QUIET_SAVES_TO_ARM) {
		if (!watch->is_open)
			watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		watch->is_open = watch->fd >= 0;

		struct survey survey = { .watch_fd = watch->fd };
		const struct tree_visitor visitor = { .enter = watch_entry, .context = &survey };
		watch->armed =
			watch->is_open && tree_walk(workspace_fd, ".", &visitor, &ignored) == 0;
	}
	if (watch->is_open)
		read_events(watch->fd); /* those of the save and of the walk */
}

void change_watch_close(struct change_watch *watch)
{
	if (watch->is_open)
		close(watch->fd);
	*watch = (struct change_watch){ 0 };
}

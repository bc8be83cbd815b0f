/* change_watch.h - knowing that a workspace has not changed, without stopping or walking it.
 *
 * inotify reports every change but a write through a mapping. That needs a file open for writing,
 * so the watch vouches only for a workspace in which no file was open for writing when it was
 * armed, and none has been opened since. */
#pragma once

#include <stdbool.h>

/* Starts zeroed. */
struct change_watch {
	int fd;
	bool is_open, armed;
	unsigned quiet_saves; /* in a row, before which nothing had touched a file */
};

/* Call it before each save. False says nothing. */
bool change_watch_is_unchanged(struct change_watch *watch);

/* Call it after a save that has succeeded, while nothing can write yet. */
void change_watch_arm(struct change_watch *watch, int workspace_fd);
void change_watch_close(struct change_watch *watch);

/* proc_file.h - reading the files of one thread in the sandbox's /proc.
 *
 * Functions that read return 0, or PROC_GONE if the thread or the descriptor no longer exists.
 * Any other failure is an error: a reading that could not be taken is never zero. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "jail/watchdog/proc_text.h"

enum { PROC_GONE = 1 };

struct proc_path {
	char text[80];
};

/* A leader that has exited before its threads shows no memory, so each file is a thread's. */
struct proc_path proc_path(pid_t pid, pid_t thread, const char *file);

/* After a failed call on `path`: PROC_GONE, or -1 with errno's text. */
int proc_failure(const char *path, struct error *err);

/* Replaces `out` with the whole text. */
int proc_read(int proc_fd, const char *path, struct buffer *out, struct error *err);

/* For a file of any length. `visit` returns -1 for a line that it cannot parse. */
int proc_read_lines(int proc_fd, const char *path, int (*visit)(const char *line, void *context),
                    void *context, struct error *err);

int proc_read_stat(int proc_fd, pid_t pid, pid_t thread, struct proc_stat *out, struct error *err);
int proc_read_status(int proc_fd, pid_t pid, pid_t thread, struct proc_status *out,
                     struct error *err);

/* Replaces `out` with the names of a directory such as PID/task, each as an int. */
int proc_list_numbers(int proc_fd, const char *path, struct buffer *out, struct error *err);

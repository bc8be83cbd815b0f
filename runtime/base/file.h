/* file.h - reading, writing and opening single files.
 *
 * `dir_fd` may be AT_FDCWD. Functions without an error argument set errno. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Append the whole content to `out`, which then has a NUL after it. More than max_bytes fails. */
int file_read(int dir_fd, const char *path, size_t max_bytes, struct buffer *out,
              struct error *err);
int file_read_fd(int fd, size_t max_bytes, struct buffer *out, struct error *err);

/* Passes over the byte order mark with which some editors start a text. */
const char *file_skip_mark(const char *text);

/* One read of a kernel file such as /proc/PID/stat. Returns the length of the text in `out`.
 * A text that fills `out` may have been cut short, and fails with EFBIG. */
ssize_t file_peek(int dir_fd, const char *path, char *out, size_t size);

/* One write to a kernel file that exists, such as uid_map or memory.max. */
int file_poke(int dir_fd, const char *path, struct error *err, const char *fmt, ...) PRINTF_LIKE(4);

/* The number after `key` at the start of a line of a kernel file's text. Returns -1 if no
 * line has it, or if that line is cut short. With "" it is the number that the text starts with. */
int file_field(const char *text, const char *key, uint64_t *out);

/* The same, from a kernel file of any length. */
int file_read_number(int dir_fd, const char *path, const char *key, uint64_t *out,
                     struct error *err);

/* Writes everything, waiting where `fd` is not blocking. */
int file_write_fd(int fd, const void *data, size_t size);

/* Gives `path` new content, mode 0600: a crash leaves the old or the new, whole. */
int file_replace(const char *path, const void *data, size_t size, struct error *err);

/* Lets this process open as many files as its hard limit allows. Sets errno. */
int file_raise_limit(void);

/* mkdir -p, for paths that only the caller can change. */
int file_make_dirs(int dir_fd, const char *path, mode_t mode, struct error *err);

/* Opens below dir_fd and refuses every symbolic link on the way. */
int file_open_beneath(int dir_fd, const char *path, int flags, mode_t mode);

/* Opens as if root_fd were the root directory: links resolve, but never lead outside. */
int file_open_in_root(int root_fd, const char *path, int flags, mode_t mode);

/* Opens a directory for listing without following a link. */
DIR *file_open_dir(int dir_fd, const char *path);

/* readdir(3) without "." and "..". */
struct dirent *file_next_entry(DIR *dir);

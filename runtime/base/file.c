/* file.c - reading, writing and opening single files. */
#include "base/file.h"

#include <libgen.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arena.h"

int file_read_fd(int fd, size_t max_bytes, struct buffer *out, struct error *err)
{
	enum { STEP = 16384 };

	for (size_t total = 0; total <= max_bytes;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, STEP), STEP));
		if (got < 0)
			return error_errno(err, "read");
		buffer_commit(out, (size_t)got);
		if (got == 0)
			return 0;
		total += (size_t)got;
	}
	return error_set(err, ERROR_INVALID, "larger than the limit of %zu bytes", max_bytes);
}

int file_read(int dir_fd, const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_errno(err, "open %s", path);
	if (file_read_fd(fd, max_bytes, out, err) < 0)
		return error_wrap(err, "%s", path);
	return 0;
}

const char *file_skip_mark(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

ssize_t file_peek(int dir_fd, const char *path, char *out, size_t size)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size - 1);

	if (got == (ssize_t)size - 1) {
		errno = EFBIG;
		got = -1;
	}
	out[got < 0 ? 0 : got] = '\0';
	return got;
}

int file_poke(int dir_fd, const char *path, struct error *err, const char *fmt, ...)
{
	char text[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "open %s", path);
	if (write(fd, text, strlen(text)) < 0)
		return error_errno(err, "write %s", path);
	return 0;
}

int file_field(const char *text, const char *key, uint64_t *out)
{
	const char *at = strstr(text, key);
	char *end;

	while (at && at != text && at[-1] != '\n')
		at = strstr(at + 1, key);
	if (!at)
		return -1;
	at += strlen(key);
	at += strspn(at, " \t");
	uint64_t value = strtoull(at, &end, 10);
	if (*at < '0' || *at > '9' || !strchr(end, '\n'))
		return -1;
	*out = value;
	return 0;
}

int file_read_number(int dir_fd, const char *path, const char *key, uint64_t *out,
                     struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(dir_fd, path, 1 << 20, &text, err) < 0)
		return -1;
	if (file_field(text.data, key, out) < 0)
		return error_set(err, ERROR_SYSTEM, "%s lacks the number %s", path, key);
	return 0;
}

int file_write_fd(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)data + done, size - done);
		if (put >= 0)
			done += (size_t)put;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int file_replace(const char *path, const void *data, size_t size, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *draft = arena_format(&arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "create %s", path);
	if (file_write_fd(fd, data, size) < 0 || fsync(fd) < 0 || rename(draft, path) < 0) {
		error_errno(err, "write %s", path);
		unlink(draft);
		return -1;
	}
	AUTO_CLOSE int dir_fd = open(dirname(draft), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir_fd < 0 || fsync(dir_fd) < 0)
		return error_errno(err, "sync the directory of %s", path);
	return 0;
}

int file_raise_limit(void)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &files);
}

int file_make_dirs(int dir_fd, const char *path, mode_t mode, struct error *err)
{
	if (mkdirat(dir_fd, path, mode) == 0 || errno == EEXIST)
		return 0;

	const char *slash = strrchr(path, '/');
	if (errno == ENOENT && slash && slash != path) {
		AUTO_ARENA struct arena arena = { 0 };
		const char *parent = arena_copy(&arena, path, (size_t)(slash - path));
		if (file_make_dirs(dir_fd, parent, mode, err) < 0)
			return -1;
		if (mkdirat(dir_fd, path, mode) == 0 || errno == EEXIST)
			return 0;
	}
	return error_errno(err, "create directory %s", path);
}

static int open_resolving(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC,
		                .mode = mode,
		                .resolve = resolve };
	long fd = -1;

	/* EAGAIN: a rename or mount anywhere on the host raced with a ".." in the path. */
	for (int tries = 0; tries < 64; tries++) {
		fd = syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return (int)fd;
}

int file_open_beneath(int dir_fd, const char *path, int flags, mode_t mode)
{
	return open_resolving(dir_fd, path, flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int file_open_in_root(int root_fd, const char *path, int flags, mode_t mode)
{
	return open_resolving(root_fd, path, flags, mode, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

DIR *file_open_dir(int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir)
		take_fd(&fd);
	return dir;
}

struct dirent *file_next_entry(DIR *dir)
{
	struct dirent *entry;

	do
		entry = readdir(dir);
	while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
	return entry;
}

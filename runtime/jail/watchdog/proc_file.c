/* proc_file.c - reading the files of one thread in the sandbox's /proc. */
#include "jail/watchdog/proc_file.h"

#include <ctype.h>
#include <stdio.h>

#include "base/file.h"

/* The longest is status, with 65,536 groups. */
enum { MAX_TEXT_BYTES = 1 << 20 };

struct proc_path proc_path(pid_t pid, pid_t thread, const char *file)
{
	struct proc_path path;

	if (thread == pid)
		snprintf(path.text, sizeof(path.text), "%d/%s", pid, file);
	else
		snprintf(path.text, sizeof(path.text), "%d/task/%d/%s", pid, thread, file);
	return path;
}

int proc_failure(const char *path, struct error *err)
{
	if (errno == ENOENT || errno == ESRCH)
		return PROC_GONE;
	return error_errno(err, "read /proc/%s", path);
}

static int unreadable(const char *path, struct error *err)
{
	return error_set(err, ERROR_SYSTEM, "/proc/%s is not in the form that tuckbox knows", path);
}

int proc_read(int proc_fd, const char *path, struct buffer *out, struct error *err)
{
	out->size = 0;
	if (file_read(proc_fd, path, MAX_TEXT_BYTES, out, err) == 0)
		return 0;
	errno = err->errnum ?: EFBIG;
	return proc_failure(path, err);
}

int proc_read_lines(int proc_fd, const char *path, int (*visit)(const char *line, void *context),
                    void *context, struct error *err)
{
	AUTO_CLOSE int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);
	FILE *lines = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	char chunk[4096];
	size_t capacity = 0;
	int status = 0;

	if (!lines)
		return proc_failure(path, err);
	take_fd(&fd);
	setvbuf(lines, chunk, _IOFBF, sizeof(chunk));
	while (status == 0 && getline(&line, &capacity, lines) > 0)
		if (visit(line, context) < 0)
			status = unreadable(path, err);
	if (ferror(lines))
		status = proc_failure(path, err);
	fclose(lines);
	return status;
}

int proc_read_stat(int proc_fd, pid_t pid, pid_t thread, struct proc_stat *out, struct error *err)
{
	struct proc_path path = proc_path(pid, thread, "stat");
	char text[2048];

	if (file_peek(proc_fd, path.text, text, sizeof(text)) < 0)
		return proc_failure(path.text, err);
	return proc_parse_stat(text, out) < 0 ? unreadable(path.text, err) : 0;
}

int proc_read_status(int proc_fd, pid_t pid, pid_t thread, struct proc_status *out,
                     struct error *err)
{
	struct proc_path path = proc_path(pid, thread, "status");
	AUTO_BUFFER struct buffer text = { 0 };
	int status = proc_read(proc_fd, path.text, &text, err);

	if (status != 0)
		return status;
	return proc_parse_status(text.data, out) < 0 ? unreadable(path.text, err) : 0;
}

int proc_list_numbers(int proc_fd, const char *path, struct buffer *out, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(proc_fd, path);

	out->size = 0;
	if (!dir)
		return proc_failure(path, err);
	for (struct dirent *entry; errno = 0, entry = readdir(dir);)
		if (isdigit((unsigned char)*entry->d_name))
			buffer_add(out, &(int){ (int)strtol(entry->d_name, NULL, 10) },
			           sizeof(int));
	return errno ? proc_failure(path, err) : 0;
}

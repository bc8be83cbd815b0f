/* tool.c - running another program while the user watches, and learning why it failed. */
#include "image/tool.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/buffer.h"
#include "sandbox/streams.h"

#define ERASE_LINE "\r\033[K"

/* The number of columns on stderr's terminal, or 0. */
static int terminal_width(void)
{
	struct winsize window = { 0 };

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 3 ? window.ws_col
	                                                                           : 0;
}

static void show(const char *before, const char *line, int width, const char *after)
{
	const struct streams to_stderr = { .output_fds = { -1, STDERR_FILENO } };
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_format(&text, "%s  %.*s%s", before, width, line, after);
	streams_write(&to_stderr, 1, text.data, text.size);
}

static void end_line(struct transcript *transcript)
{
	char *line = transcript->line, *complaints = transcript->complaints;
	size_t used = strlen(complaints);

	line[transcript->line_size] = '\0';
	transcript->line_size = 0;
	if (strncmp(line, "E: ", 3) == 0) {
		snprintf(complaints + used, sizeof(transcript->complaints) - used, "%s%s",
		         used ? "; " : "", line + 3);
	} else if (*line) {
		memcpy(transcript->last_line, line, sizeof(transcript->line));
		if (transcript->output == TOOL_SHOWN)
			show("", line, INT_MAX, "\n");
		else if (terminal_width())
			show(ERASE_LINE, line, terminal_width() - 3, "");
	}
}

int transcript_add(void *context, int stream, const char *data, size_t size)
{
	struct transcript *transcript = context;

	(void)stream;
	for (size_t i = 0; i < size; i++) {
		/* The text may come from a registry or a package, so it must not drive the
		 * terminal. */
		if (data[i] != '\n')
			transcript->line[transcript->line_size++] =
				iscntrl((unsigned char)data[i]) ? ' ' : data[i];
		if (data[i] == '\n' || transcript->line_size == sizeof(transcript->line) - 1)
			end_line(transcript);
	}
	return 0;
}

const char *transcript_finish(struct transcript *transcript)
{
	end_line(transcript);
	if (transcript->output == TOOL_FLEETING && terminal_width())
		fputs(ERASE_LINE, stderr);
	return *transcript->complaints ? transcript->complaints : transcript->last_line;
}

static pid_t start(struct spawn spawn, int output_fd, const char *package, struct error *err)
{
	spawn.fds = (const int[]){ spawn.fd_count ? spawn.fds[0] : -1, output_fd, output_fd };
	spawn.fd_count = 3;

	pid_t pid = spawn_start(&spawn, err);
	if (pid < 0 && err->errnum == ENOENT && package)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%s is not installed; install it with: sudo apt-get install %s",
		                 spawn.argv[0], package);
	return pid;
}

int tool_run(struct spawn spawn, enum tool_output output, const char *package, struct error *err)
{
	struct transcript transcript = { .output = output };
	char data[4096];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "start %s", spawn.argv[0]);
	pid_t pid = start(spawn, ends[1], package, err);
	close(ends[1]);
	for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(ends[0], data, sizeof(data)))) > 0;)
		transcript_add(&transcript, 0, data, (size_t)size);
	close(ends[0]);

	const char *reason = transcript_finish(&transcript);
	if (pid < 0)
		return -1;
	if (spawn_wait(pid, spawn.argv[0], err) == 0)
		return 0;
	return *reason ? error_set(err, ERROR_SYSTEM, "%s", reason) : -1;
}

/* pump_stdin.c - carrying stdin to a command. A stdin that cannot be read is an empty one. */
#include "sandbox/pump_stdin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <termios.h>

#include "base/clock.h"
#include "base/detach_keys.h"

enum {
	CHUNK_SIZE = 64 << 10,
	BACKGROUND_CHECK_US = 200000,
	PEEK_CHECK_MIN_US = 500,
	PEEK_CHECK_MAX_US = 100000,
};

static size_t bytes_in_pipe(int fd)
{
	int size = 0;

	return ioctl(fd, FIONREAD, &size) == 0 ? (size_t)size : 0;
}

static char *chunk(struct pump_stdin *input)
{
	if (!input->chunk && !(input->chunk = malloc(CHUNK_SIZE + DETACH_KEYS_MAX)))
		abort();
	return input->chunk;
}

/* On a terminal, end of file is the EOF character at the start of a line. */
static void end_input(struct pump_stdin *input)
{
	static const char typed[] = { CEOF, CEOF };

	input->source_fd = -1;
	if (input->pending_size || input->ended)
		return;
	input->ended = true;
	if (input->process->pty) {
		input->pending = typed;
		input->pending_size = input->mid_line ? 2 : 1;
	} else {
		close_slot(&input->process->input);
	}
}

static void write_pending(struct pump_stdin *input)
{
	ssize_t put = write(input->process->input, input->pending, input->pending_size);

	if (put > 0) {
		input->wrote_any = true;
		input->mid_line = input->pending[put - 1] != '\n';
		input->pending += put;
		input->pending_size -= (size_t)put;
	} else if (errno != EAGAIN && errno != EINTR) {
		input->pending_size = 0;
		input->source_fd = -1;
	}
	if (input->source_fd < 0)
		end_input(input);
}

static void read_source(struct pump_stdin *input)
{
	ssize_t got = read(input->source_fd, chunk(input), CHUNK_SIZE);

	if (got > 0) {
		input->pending = input->chunk;
		input->pending_size =
			input->detach_keys
				? detach_keys_filter(input->detach_keys, input->chunk, (size_t)got)
				: (size_t)got;
		if (input->pending_size)
			write_pending(input);
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		end_input(input);
	}
}

/* Copies the source's first bytes to the command without consuming them. */
static ssize_t copy_ahead(struct pump_stdin *input, short events, bool *is_all)
{
	int from = input->source_fd, to = input->process->input;

	if (input->source == SOURCE_PIPE) {
		ssize_t size = tee(from, to, CHUNK_SIZE, SPLICE_F_NONBLOCK);
		*is_all = (events & POLLHUP) && size == (ssize_t)bytes_in_pipe(from);
		return size;
	}
	off_t start = lseek(from, 0, SEEK_CUR);
	ssize_t size = pread(from, chunk(input), CHUNK_SIZE, start);
	if (size > 0)
		size = write(to, input->chunk, (size_t)size);
	*is_all = size > 0 && pread(from, input->chunk, 1, start + size) == 0;
	return size;
}

static bool peek(struct pump_stdin *input, short events)
{
	char path[32];
	bool is_all;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", input->process->input);
	AUTO_CLOSE int unread_fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = unread_fd < 0 ? -1 : copy_ahead(input, events, &is_all);
	if (size <= 0)
		return false;

	input->wrote_any = true;
	input->unread_fd = take_fd(&unread_fd);
	input->peeked_size = (size_t)size;
	input->peeked_at_us = clock_now_us();
	if (is_all)
		close_slot(&input->process->input);
	else
		input->wake_at_us = input->peeked_at_us + PEEK_CHECK_MIN_US;
	return true;
}

/* Consumes `size` of the peeked bytes at the source, unless another reader has taken them. */
static void consume_peeked(struct pump_stdin *input, size_t size)
{
	if (input->source == SOURCE_PIPE)
		size = MIN(size, bytes_in_pipe(input->source_fd));
	if (size && read(input->source_fd, chunk(input), size) < 0)
		input->source_fd = -1;
	input->peeked_size = 0;
	close_slot(&input->unread_fd);
}

/* No event says that a pipe has become empty, so it is polled, at growing intervals. */
static void check_peeked(struct pump_stdin *input)
{
	uint64_t now_us = clock_now_us();

	if (bytes_in_pipe(input->unread_fd) == 0)
		consume_peeked(input, input->peeked_size);
	else
		input->wake_at_us =
			now_us + MIN(PEEK_CHECK_MIN_US + (now_us - input->peeked_at_us) / 8,
		                     PEEK_CHECK_MAX_US);
}

static void classify_source(struct pump_stdin *input)
{
	struct stat seen = { 0 };

	fstat(input->source_fd, &seen);
	if (S_ISREG(seen.st_mode))
		input->source = SOURCE_FILE;
	else if (S_ISFIFO(seen.st_mode))
		input->source = SOURCE_PIPE;
	else
		input->source = isatty(input->source_fd) ? SOURCE_TERMINAL : SOURCE_OTHER;
}

/* Reading would stop this process with SIGTTIN, and the program may never want its stdin. */
static bool in_background(int terminal_fd)
{
	pid_t foreground = tcgetpgrp(terminal_fd);

	return foreground > 0 && foreground != getpgrp();
}

static void take_from_source(struct pump_stdin *input, short events)
{
	if (input->source == SOURCE_UNKNOWN)
		classify_source(input);
	bool may_peek = (input->source == SOURCE_FILE || input->source == SOURCE_PIPE) &&
	                (events & POLLIN) && !input->wrote_any && !input->process->pty;

	if (input->source == SOURCE_TERMINAL && in_background(input->source_fd))
		input->wake_at_us = clock_now_us() + BACKGROUND_CHECK_US;
	else if (!may_peek || !peek(input, events))
		read_source(input);
}

void pump_stdin_begin(struct pump_stdin *input, struct process *process,
                      const struct streams *streams)
{
	*input = (struct pump_stdin){ .process = process,
		                      .detach_keys = streams->detach_keys,
		                      .source_fd = streams->input_fd,
		                      .pending = streams->input,
		                      .pending_size = streams->input_size,
		                      .unread_fd = -1,
		                      .wake_at_us = UINT64_MAX };
	if (input->source_fd < 0)
		end_input(input);
}

struct pollfd pump_stdin_poll(const struct pump_stdin *input)
{
	if (input->pending_size)
		return (struct pollfd){ .fd = input->process->input, .events = POLLOUT };
	if (input->peeked_size || input->wake_at_us != UINT64_MAX)
		return (struct pollfd){ .fd = -1 };
	return (struct pollfd){ .fd = input->source_fd, .events = POLLIN };
}

void pump_stdin_step(struct pump_stdin *input, short events)
{
	if (input->wake_at_us <= clock_now_us()) {
		input->wake_at_us = UINT64_MAX;
		if (input->peeked_size)
			check_peeked(input);
	} else if (input->pending_size && (events & POLLHUP)) {
		input->pending_size = 0; /* a pty that nobody holds any more */
		input->source_fd = -1;
	} else if (input->pending_size && events) {
		write_pending(input);
	} else if (events) {
		take_from_source(input, events);
	}
}

void pump_stdin_end(struct pump_stdin *input)
{
	if (input->peeked_size)
		consume_peeked(input, input->peeked_size - MIN(input->peeked_size,
		                                               bytes_in_pipe(input->unread_fd)));
	free(input->chunk);
}

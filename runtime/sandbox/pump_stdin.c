/* pump_stdin.c - carrying stdin to a command. A stdin that cannot be read is an empty one. */
#include "sandbox/pump_stdin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <termios.h>

#include "base/clock.h"

enum {
	CHUNK_SIZE = 64 << 10,
	BACKGROUND_CHECK_US = 200000,
	LOAN_CHECK_MIN_US = 500,
	LOAN_CHECK_MAX_US = 100000,
};

static size_t bytes_in_pipe(int fd)
{
	int size = 0;

	return ioctl(fd, FIONREAD, &size) == 0 ? (size_t)size : 0;
}

static char *chunk(struct feed *feed)
{
	if (!feed->chunk && !(feed->chunk = malloc(CHUNK_SIZE)))
		abort();
	return feed->chunk;
}

/* A terminal has no end of file but the one that is typed, on a line of its own. */
static void end_input(struct feed *feed)
{
	static const char typed[] = { CEOF, CEOF };

	feed->source_fd = -1;
	if (feed->pending_size || feed->ended)
		return;
	feed->ended = true;
	if (feed->process->pty) {
		feed->pending = typed;
		feed->pending_size = feed->mid_line ? 2 : 1;
	} else {
		close_slot(&feed->process->input);
	}
}

static void write_pending(struct feed *feed)
{
	ssize_t put = write(feed->process->input, feed->pending, feed->pending_size);

	if (put > 0) {
		feed->fed = true;
		feed->mid_line = feed->pending[put - 1] != '\n';
		feed->pending += put;
		feed->pending_size -= (size_t)put;
	} else if (errno != EAGAIN && errno != EINTR) {
		feed->pending_size = 0;
		feed->source_fd = -1;
	}
	if (feed->source_fd < 0)
		end_input(feed);
}

static void read_source(struct feed *feed)
{
	ssize_t got = read(feed->source_fd, chunk(feed), CHUNK_SIZE);

	if (got > 0) {
		feed->pending = feed->chunk;
		feed->pending_size = (size_t)got;
		write_pending(feed);
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		end_input(feed);
	}
}

/* Copies the source's first bytes to the command without consuming them. */
static ssize_t copy_ahead(struct feed *feed, short events, bool *is_all)
{
	int from = feed->source_fd, to = feed->process->input;

	if (feed->source == SOURCE_PIPE) {
		ssize_t size = tee(from, to, CHUNK_SIZE, SPLICE_F_NONBLOCK);
		*is_all = (events & POLLHUP) && size == (ssize_t)bytes_in_pipe(from);
		return size;
	}
	off_t start = lseek(from, 0, SEEK_CUR);
	ssize_t size = pread(from, chunk(feed), CHUNK_SIZE, start);
	if (size > 0)
		size = write(to, feed->chunk, (size_t)size);
	*is_all = size > 0 && pread(from, feed->chunk, 1, start + size) == 0;
	return size;
}

static bool lend(struct feed *feed, short events)
{
	char path[32];
	bool is_all;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", feed->process->input);
	AUTO_CLOSE int witness_fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = witness_fd < 0 ? -1 : copy_ahead(feed, events, &is_all);
	if (size <= 0)
		return false;

	feed->fed = true;
	feed->witness_fd = take_fd(&witness_fd);
	feed->lent_size = (size_t)size;
	feed->lent_at_us = clock_now_us();
	if (is_all)
		close_slot(&feed->process->input);
	else
		feed->wake_at_us = feed->lent_at_us + LOAN_CHECK_MIN_US;
	return true;
}

/* Takes `size` bytes of the loan from the source. Another reader may have been quicker. */
static void settle(struct feed *feed, size_t size)
{
	if (feed->source == SOURCE_PIPE)
		size = MIN(size, bytes_in_pipe(feed->source_fd));
	if (size && read(feed->source_fd, chunk(feed), size) < 0)
		feed->source_fd = -1;
	feed->lent_size = 0;
	close_slot(&feed->witness_fd);
}

/* The kernel tells nobody that a pipe has become empty, so look, ever less often. */
static void check_loan(struct feed *feed)
{
	uint64_t now_us = clock_now_us();

	if (bytes_in_pipe(feed->witness_fd) == 0)
		settle(feed, feed->lent_size);
	else
		feed->wake_at_us = now_us + MIN(LOAN_CHECK_MIN_US + (now_us - feed->lent_at_us) / 8,
		                                LOAN_CHECK_MAX_US);
}

static void classify_source(struct feed *feed)
{
	struct stat seen = { 0 };

	fstat(feed->source_fd, &seen);
	if (S_ISREG(seen.st_mode))
		feed->source = SOURCE_FILE;
	else if (S_ISFIFO(seen.st_mode))
		feed->source = SOURCE_PIPE;
	else
		feed->source = isatty(feed->source_fd) ? SOURCE_TERMINAL : SOURCE_OTHER;
}

/* Reading would stop this process with SIGTTIN, and the program may never want its stdin. */
static bool in_background(int terminal_fd)
{
	pid_t foreground = tcgetpgrp(terminal_fd);

	return foreground > 0 && foreground != getpgrp();
}

static void take_from_source(struct feed *feed, short events)
{
	if (feed->source == SOURCE_UNSEEN)
		classify_source(feed);
	bool may_lend = (feed->source == SOURCE_FILE || feed->source == SOURCE_PIPE) &&
	                (events & POLLIN) && !feed->fed && !feed->process->pty;

	if (feed->source == SOURCE_TERMINAL && in_background(feed->source_fd))
		feed->wake_at_us = clock_now_us() + BACKGROUND_CHECK_US;
	else if (!may_lend || !lend(feed, events))
		read_source(feed);
}

void feed_begin(struct feed *feed, struct process *process, const struct streams *streams)
{
	*feed = (struct feed){ .process = process,
		               .source_fd = streams->input_fd,
		               .pending = streams->input,
		               .pending_size = streams->input_size,
		               .witness_fd = -1,
		               .wake_at_us = UINT64_MAX };
	if (feed->source_fd < 0)
		end_input(feed);
}

struct pollfd feed_awaited(const struct feed *feed)
{
	if (feed->pending_size)
		return (struct pollfd){ .fd = feed->process->input, .events = POLLOUT };
	if (feed->lent_size || feed->wake_at_us != UINT64_MAX)
		return (struct pollfd){ .fd = -1 };
	return (struct pollfd){ .fd = feed->source_fd, .events = POLLIN };
}

void feed_step(struct feed *feed, short events)
{
	if (feed->wake_at_us <= clock_now_us()) {
		feed->wake_at_us = UINT64_MAX;
		if (feed->lent_size)
			check_loan(feed);
	} else if (feed->pending_size && (events & POLLHUP)) {
		feed->pending_size = 0; /* a pty that nobody holds any more */
		feed->source_fd = -1;
	} else if (feed->pending_size && events) {
		write_pending(feed);
	} else if (events) {
		take_from_source(feed, events);
	}
}

void feed_end(struct feed *feed)
{
	if (feed->lent_size)
		settle(feed,
		       feed->lent_size - MIN(feed->lent_size, bytes_in_pipe(feed->witness_fd)));
	free(feed->chunk);
}

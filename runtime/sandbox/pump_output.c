/* pump_output.c - carrying stdout or stderr from a command, up to the output limit. */
#include "sandbox/pump_output.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	CHUNK_SIZE = 64 << 10,
	/* Splicing spends a slot of the reader's pipe on each write, however small, so light output
	 * would fill a pipe that it fits in. */
	HEAVY_BYTES = 256 << 10,
	HEAVY_PIPE_SIZE = 1 << 20,
	HEAVY_PAUSE_US = 50,
	PTY_MAX_BYTES = 128 << 10, /* more than a pty holds; it cannot be asked */
};

enum { TAIL_BYTES = 2048 };

/* Only the command lines, which have one thread, send output to descriptors. */
static char tails[2][TAIL_BYTES + 1];

const char *pump_output_tail(int stream)
{
	return tails[stream];
}

static void extend_tail(char *tail, const char *data, size_t size)
{
	size_t added = MIN(size, TAIL_BYTES), had = strlen(tail),
	       kept = MIN(had, TAIL_BYTES - added);

	memmove(tail, tail + had - kept, kept);
	*(char *)mempcpy(tail + kept, data + size - added, added) = '\0';
}

static int to_fd(const struct pump_output *output)
{
	return output->streams->output_fds[output->stream];
}

static void classify_reader(struct pump_output *output)
{
	struct stat seen = { 0 };

	fstat(to_fd(output), &seen);
	output->to = S_ISFIFO(seen.st_mode)   ? TO_PIPE
	             : S_ISSOCK(seen.st_mode) ? TO_SOCKET
	                                      : TO_FILE;
}

static void lose_reader(struct pump_output *output)
{
	output->reader_gone = true;
	output->from_fd = -1;
	output->pending_size = 0;
}

static int write_failed(struct pump_output *output, struct error *err)
{
	if (errno == EPIPE || errno == ECONNRESET)
		lose_reader(output);
	else if (errno != EAGAIN && errno != EINTR)
		return error_errno(err, "write to %s", output->stream ? "stderr" : "stdout");
	return 0;
}

/* The descriptor is shared with other processes, so O_NONBLOCK is not ours to set. A pipe that
 * polls as writable takes PIPE_BUF bytes without waiting. */
static int write_pending(struct pump_output *output, struct error *err)
{
	const char *data = output->chunk + output->pending_at;
	size_t size =
		output->to == TO_PIPE ? MIN(output->pending_size, PIPE_BUF) : output->pending_size;
	ssize_t put;

	if (output->to == TO_SOCKET)
		put = send(to_fd(output), data, size, MSG_DONTWAIT);
	else if (output->to == TO_PIPE)
		put = write(to_fd(output), data, size);
	else
		put = streams_write(output->streams, output->stream, data, size) < 0
		              ? -1
		              : (ssize_t)size;
	if (put < 0)
		return write_failed(output, err);
	output->pending_at += (size_t)put;
	output->pending_size -= (size_t)put;
	return 0;
}

/* Larger pipes mean fewer wake-ups. A pty has no size, and a user can be out of pipe pages. */
static void enlarge_pipes(struct pump_output *output)
{
	bool from_pipe =
		fcntl(output->from_fd, F_SETPIPE_SZ, HEAVY_PIPE_SIZE) >= 0 || errno == EPERM;

	output->splicing = from_pipe && output->to == TO_PIPE;
	if (output->splicing && fcntl(to_fd(output), F_GETPIPE_SZ) < HEAVY_PIPE_SIZE)
		fcntl(to_fd(output), F_SETPIPE_SZ, HEAVY_PIPE_SIZE);
}

static void count_moved(struct pump_output *output, size_t size)
{
	bool was_light = output->moved_bytes < HEAVY_BYTES;

	output->limit->left_bytes -= size;
	output->moved_bytes += size;
	if (output->moved_bytes >= output->end_bytes)
		output->from_fd = -1;
	else if (was_light && output->moved_bytes >= HEAVY_BYTES)
		enlarge_pipes(output);
}

static void read_chunk(struct pump_output *output)
{
	if (!output->chunk && !(output->chunk = malloc(CHUNK_SIZE)))
		abort();
	ssize_t got = read(output->from_fd, output->chunk, CHUNK_SIZE);
	if (got <= 0) {
		bool draining = output->end_bytes != UINT64_MAX;
		if (got == 0 || draining || (errno != EAGAIN && errno != EINTR))
			output->from_fd = -1;
		return;
	}
	if (output->to == TO_UNKNOWN && to_fd(output) >= 0)
		classify_reader(output);

	size_t size = MIN((uint64_t)got, output->limit->left_bytes);
	output->limit->exceeded |= size < (size_t)got;
	count_moved(output, size);
	if (to_fd(output) >= 0) {
		extend_tail(tails[output->stream], output->chunk, size);
		output->pending_at = 0;
		output->pending_size = size;
	} else if (size &&
	           streams_write(output->streams, output->stream, output->chunk, size) < 0) {
		lose_reader(output);
	}
}

static int splice_chunk(struct pump_output *output, struct error *err)
{
	size_t max_bytes = MIN(output->limit->left_bytes, HEAVY_PIPE_SIZE);
	ssize_t moved =
		splice(output->from_fd, NULL, to_fd(output), NULL, max_bytes, SPLICE_F_NONBLOCK);

	output->stalled = moved < 0 && errno == EAGAIN;
	if (moved < 0)
		return write_failed(output, err);
	if (moved == 0)
		output->from_fd = -1;
	else
		count_moved(output, (size_t)moved);
	/* Or each of the program's writes would wake this process, and the reader after it. */
	if (moved > 0 && moved < HEAVY_PIPE_SIZE / 2)
		usleep(HEAVY_PAUSE_US);
	return 0;
}

void pump_output_begin(struct pump_output *output, const struct process *process,
                       const struct streams *streams, int stream, struct output_limit *limit)
{
	*output = (struct pump_output){ .streams = streams,
		                        .limit = limit,
		                        .stream = stream,
		                        .from_fd = process->output[stream],
		                        .end_bytes = UINT64_MAX };
}

bool pump_output_is_done(const struct pump_output *output)
{
	return output->pending_size == 0 && (output->from_fd < 0 || output->limit->exceeded);
}

void pump_output_poll(const struct pump_output *output, struct pollfd polled[2])
{
	bool done = pump_output_is_done(output), writing = output->pending_size || output->stalled;

	polled[0] =
		(struct pollfd){ .fd = done || writing ? -1 : output->from_fd, .events = POLLIN };
	/* With no events it still tells when the reader has gone. */
	polled[1] =
		(struct pollfd){ .fd = done ? -1 : to_fd(output), .events = writing ? POLLOUT : 0 };
}

int pump_output_step(struct pump_output *output, const struct pollfd polled[2], struct error *err)
{
	if (polled[1].revents & ~POLLOUT) {
		lose_reader(output);
	} else if (polled[1].revents) {
		output->stalled = false;
		if (output->pending_size)
			return write_pending(output, err);
	} else if (polled[0].revents) {
		/* At the limit only a read can tell whether there is more. */
		if (output->splicing && output->limit->left_bytes)
			return splice_chunk(output, err);
		read_chunk(output);
	}
	return 0;
}

void pump_output_drain(struct pump_output *output, bool pty)
{
	int held = PTY_MAX_BYTES;

	if (output->from_fd >= 0 && !pty &&
	    (ioctl(output->from_fd, FIONREAD, &held) < 0 || held == 0))
		output->from_fd = -1;
	output->end_bytes = output->moved_bytes + (uint64_t)held;
}

void pump_output_end(struct pump_output *output)
{
	free(output->chunk);
}

/* pump_output.c - carrying stdout or stderr from a command, up to the output limit. */
#include "sandbox/pump_output.h"

#include <fcntl.h>
#include <limits.h>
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

static int to_fd(const struct flow *flow)
{
	return flow->streams->output_fds[flow->stream];
}

static void classify_reader(struct flow *flow)
{
	struct stat seen = { 0 };

	fstat(to_fd(flow), &seen);
	flow->to = S_ISFIFO(seen.st_mode) ? TO_PIPE : S_ISSOCK(seen.st_mode) ? TO_SOCKET : TO_FILE;
}

static void refuse(struct flow *flow)
{
	flow->refused = true;
	flow->from_fd = -1;
	flow->pending_size = 0;
}

static int write_failed(struct flow *flow, struct error *err)
{
	if (errno == EPIPE || errno == ECONNRESET)
		refuse(flow);
	else if (errno != EAGAIN && errno != EINTR)
		return error_errno(err, "write to %s", flow->stream ? "stderr" : "stdout");
	return 0;
}

/* The descriptor is shared with other processes, so O_NONBLOCK is not ours to set. A pipe that
 * polls as writable takes PIPE_BUF bytes without waiting. */
static int write_pending(struct flow *flow, struct error *err)
{
	const char *data = flow->chunk + flow->pending_at;
	size_t size = flow->to == TO_PIPE ? MIN(flow->pending_size, PIPE_BUF) : flow->pending_size;
	ssize_t put;

	if (flow->to == TO_SOCKET)
		put = send(to_fd(flow), data, size, MSG_DONTWAIT);
	else if (flow->to == TO_PIPE)
		put = write(to_fd(flow), data, size);
	else
		put = streams_write(flow->streams, flow->stream, data, size) < 0 ? -1
		                                                                 : (ssize_t)size;
	if (put < 0)
		return write_failed(flow, err);
	flow->pending_at += (size_t)put;
	flow->pending_size -= (size_t)put;
	return 0;
}

/* Larger pipes mean fewer wake-ups. A pty has no size, and a user can be out of pipe pages. */
static void widen(struct flow *flow)
{
	bool from_pipe = fcntl(flow->from_fd, F_SETPIPE_SZ, HEAVY_PIPE_SIZE) >= 0 || errno == EPERM;

	flow->splicing = from_pipe && flow->to == TO_PIPE;
	if (flow->splicing && fcntl(to_fd(flow), F_GETPIPE_SZ) < HEAVY_PIPE_SIZE)
		fcntl(to_fd(flow), F_SETPIPE_SZ, HEAVY_PIPE_SIZE);
}

static void count_moved(struct flow *flow, size_t size)
{
	bool was_light = flow->moved_bytes < HEAVY_BYTES;

	flow->allowance->left_bytes -= size;
	flow->moved_bytes += size;
	if (flow->moved_bytes >= flow->last_byte)
		flow->from_fd = -1;
	else if (was_light && flow->moved_bytes >= HEAVY_BYTES)
		widen(flow);
}

static void read_chunk(struct flow *flow)
{
	if (!flow->chunk && !(flow->chunk = malloc(CHUNK_SIZE)))
		abort();
	ssize_t got = read(flow->from_fd, flow->chunk, CHUNK_SIZE);
	if (got <= 0) {
		bool draining = flow->last_byte != UINT64_MAX;
		if (got == 0 || draining || (errno != EAGAIN && errno != EINTR))
			flow->from_fd = -1;
		return;
	}
	if (flow->to == TO_UNSEEN && to_fd(flow) >= 0)
		classify_reader(flow);

	size_t size = MIN((uint64_t)got, flow->allowance->left_bytes);
	flow->allowance->exceeded |= size < (size_t)got;
	count_moved(flow, size);
	if (to_fd(flow) >= 0) {
		flow->pending_at = 0;
		flow->pending_size = size;
	} else if (size && streams_write(flow->streams, flow->stream, flow->chunk, size) < 0) {
		refuse(flow);
	}
}

static int splice_chunk(struct flow *flow, struct error *err)
{
	size_t most = MIN(flow->allowance->left_bytes, HEAVY_PIPE_SIZE);
	ssize_t moved = splice(flow->from_fd, NULL, to_fd(flow), NULL, most, SPLICE_F_NONBLOCK);

	flow->stalled = moved < 0 && errno == EAGAIN;
	if (moved < 0)
		return write_failed(flow, err);
	if (moved == 0)
		flow->from_fd = -1;
	else
		count_moved(flow, (size_t)moved);
	/* Or each of the program's writes would wake this process, and the reader after it. */
	if (moved > 0 && moved < HEAVY_PIPE_SIZE / 2)
		usleep(HEAVY_PAUSE_US);
	return 0;
}

void flow_begin(struct flow *flow, const struct process *process, const struct streams *streams,
                int stream, struct allowance *allowance)
{
	*flow = (struct flow){ .streams = streams,
		               .allowance = allowance,
		               .stream = stream,
		               .from_fd = process->output[stream],
		               .last_byte = UINT64_MAX };
}

bool flow_is_done(const struct flow *flow)
{
	return flow->pending_size == 0 && (flow->from_fd < 0 || flow->allowance->exceeded);
}

void flow_awaited(const struct flow *flow, struct pollfd awaited[2])
{
	bool done = flow_is_done(flow), writing = flow->pending_size || flow->stalled;

	awaited[0] =
		(struct pollfd){ .fd = done || writing ? -1 : flow->from_fd, .events = POLLIN };
	/* With no events it still tells when the reader has gone. */
	awaited[1] =
		(struct pollfd){ .fd = done ? -1 : to_fd(flow), .events = writing ? POLLOUT : 0 };
}

int flow_step(struct flow *flow, const struct pollfd awaited[2], struct error *err)
{
	if (awaited[1].revents & ~POLLOUT) {
		refuse(flow);
	} else if (awaited[1].revents) {
		flow->stalled = false;
		if (flow->pending_size)
			return write_pending(flow, err);
	} else if (awaited[0].revents) {
		/* At the limit only a read can tell whether there is more. */
		if (flow->splicing && flow->allowance->left_bytes)
			return splice_chunk(flow, err);
		read_chunk(flow);
	}
	return 0;
}

void flow_drain(struct flow *flow, bool pty)
{
	int held = PTY_MAX_BYTES;

	if (flow->from_fd >= 0 && !pty && (ioctl(flow->from_fd, FIONREAD, &held) < 0 || held == 0))
		flow->from_fd = -1;
	flow->last_byte = flow->moved_bytes + (uint64_t)held;
}

void flow_end(struct flow *flow)
{
	free(flow->chunk);
}

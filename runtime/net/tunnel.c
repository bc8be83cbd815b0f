/* tunnel.c - carrying bytes both ways between two connections. */
#include "net/tunnel.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>

#include "base/scope.h"

#define AUTO_FLOW __attribute__((cleanup(close_pipe)))
#define CLOSE_FIELD "Connection: close\r\n"

/* Pipes count against a limit on all the pipes of a user, so only a few flows get one. */
enum { STEP_BYTES = 32 << 10, PIPE_BYTES = 512 << 10, MAX_PIPES = 16 };

static atomic_uint pipe_count;

struct flow {
	int from, to;
	bool ended, before_status;
	size_t start, end; /* of what is still to be sent */
	bool is_bulk;      /* a read has filled `data` */
	int pipe[2];       /* or -1. Holds what is to be sent, in place of `data` */
	char data[STEP_BYTES + sizeof(CLOSE_FIELD)];
};

void tunnel_abort(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
	           sizeof(struct linger));
}

/* Adds the field after the status line. It is only a hint, since the server was asked to close and
 * a further request could reach no other server. So it is left out if the status line comes in
 * pieces, or is a 1xx. */
static void announce_close(struct flow *flow)
{
	char *rest = memchr(flow->data, '\n', flow->end);
	const size_t code = strlen("HTTP/1.x ");

	flow->before_status = false;
	if (!rest++ || flow->end <= code || memcmp(flow->data, "HTTP/1.", 7) != 0 ||
	    flow->data[code] == '1')
		return;
	memmove(rest + strlen(CLOSE_FIELD), rest, (size_t)(flow->data + flow->end - rest));
	memcpy(rest, CLOSE_FIELD, sizeof(CLOSE_FIELD) - 1);
	flow->end += strlen(CLOSE_FIELD);
}

/* Through a pipe the kernel passes pages on and copies nothing. */
static void open_pipe(struct flow *flow)
{
	if (++pipe_count > MAX_PIPES || pipe2(flow->pipe, O_CLOEXEC) < 0) {
		pipe_count--;
		return;
	}
	fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
}

static void close_pipe(struct flow *flow)
{
	pipe_count -= flow->pipe[0] >= 0;
	close_slot(&flow->pipe[0]);
	close_slot(&flow->pipe[1]);
}

static ssize_t receive(struct flow *flow)
{
	if (flow->is_bulk && flow->pipe[0] < 0)
		open_pipe(flow);
	if (flow->pipe[0] >= 0)
		return splice(flow->from, NULL, flow->pipe[1], NULL, PIPE_BYTES, SPLICE_F_NONBLOCK);

	ssize_t got = recv(flow->from, flow->data, STEP_BYTES, 0);
	flow->is_bulk = got == STEP_BYTES;
	return got;
}

static ssize_t transmit(const struct flow *flow)
{
	size_t size = flow->end - flow->start;

	if (flow->pipe[0] >= 0)
		return splice(flow->pipe[0], NULL, flow->to, NULL, size, SPLICE_F_NONBLOCK);
	return send(flow->to, flow->data + flow->start, size, MSG_NOSIGNAL);
}

static int advance(struct flow *flow)
{
	if (flow->start == flow->end) {
		ssize_t got = receive(flow);
		if (got < 0)
			return errno == EAGAIN ? 0 : -1;
		if (got == 0) {
			flow->ended = true;
			shutdown(flow->to, SHUT_WR);
			return 0;
		}
		flow->start = 0;
		flow->end = (size_t)got;
		if (flow->before_status)
			announce_close(flow);
	}
	ssize_t put = transmit(flow);
	if (put < 0)
		return errno == EAGAIN ? 0 : -1;
	flow->start += (size_t)put;
	return 0;
}

static struct pollfd wait_of(const struct flow *flow)
{
	if (flow->ended)
		return (struct pollfd){ .fd = -1 };
	if (flow->start < flow->end)
		return (struct pollfd){ .fd = flow->to, .events = POLLOUT };
	return (struct pollfd){ .fd = flow->from, .events = POLLIN };
}

void tunnel_run(int client, int server, bool http)
{
	AUTO_FLOW struct flow up = { .from = client, .to = server, .pipe = { -1, -1 } };
	AUTO_FLOW struct flow down = {
		.from = server, .to = client, .before_status = http, .pipe = { -1, -1 }
	};
	const int on = 1;

	fcntl(client, F_SETFL, O_NONBLOCK);
	fcntl(server, F_SETFL, O_NONBLOCK);
	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	/* Keep-alives find a client that has gone while the server says nothing. */
	setsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	while (!up.ended || !down.ended) {
		struct pollfd waits[] = { wait_of(&up), wait_of(&down), { client, 0, 0 } };

		waits[2].fd = down.ended || waits[0].fd == client ? -1 : client;
		poll(waits, ARRAY_SIZE(waits), -1);
		/* A server may answer and then stop reading: its answer must still arrive. */
		if (waits[0].revents && advance(&up) < 0)
			up.ended = true;
		if ((waits[1].revents && advance(&down) < 0) || waits[2].revents) {
			tunnel_abort(client);
			return;
		}
	}
}

/* clients.c - all that a holder waits on. */
#include "session/clients.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* Draining is work outside the sandbox's limits, so a process that floods its pipe is slowed. */
enum { DRAIN_PAUSE_US = 10000 };

void clients_admit(struct clients *lobby, int fd)
{
	lobby->callers[lobby->caller_count++] = (struct caller){ .fd = fd };
}

struct caller *clients_find(struct clients *lobby, uint32_t type)
{
	for (size_t i = 0; i < lobby->caller_count; i++) {
		uint32_t asked = lobby->callers[i].request.type;
		if (asked && (!type || asked == type))
			return &lobby->callers[i];
	}
	return NULL;
}

int clients_release(struct clients *lobby, struct caller *caller)
{
	int fd = caller->fd;
	size_t behind = --lobby->caller_count - (size_t)(caller - lobby->callers);

	message_free(&caller->request);
	memmove(caller, caller + 1, behind * sizeof(*caller));
	return fd;
}

static void close_pipe(struct clients *lobby, size_t index)
{
	int *slot = &lobby->pipes[index];

	close(*slot);
	memmove(slot, slot + 1, (--lobby->pipe_count - index) * sizeof(*slot));
}

void clients_drain(struct clients *lobby, int pipe_fd)
{
	struct pollfd state = { .fd = pipe_fd };

	/* Most commands leave no process behind. */
	if (poll(&state, 1, 0) > 0) {
		close(pipe_fd);
		return;
	}
	if (lobby->pipe_count == LOBBY_MAX_PIPES)
		close_pipe(lobby, 0);
	lobby->pipes[lobby->pipe_count++] = pipe_fd;
}

static void drain_pipe(struct clients *lobby, size_t index)
{
	static char dropped[1 << 16];
	ssize_t got = read(lobby->pipes[index], dropped, sizeof(dropped));

	if (got > 0)
		lobby->drained_us = clock_now_us();
	else if (got == 0 || errno != EAGAIN)
		close_pipe(lobby, index);
}

/* A caller sends one request and then waits, so whatever follows it means that the caller left. */
static void hear_caller(struct clients *lobby, struct caller *caller)
{
	struct error ignored;

	if (caller->request.type || channel_receive(caller->fd, &caller->request, &ignored) < 0)
		close(clients_release(lobby, caller));
}

static void accept_caller(struct clients *lobby)
{
	struct error ignored;
	int fd = channel_accept(lobby->listen_fd, &ignored);

	if (fd >= 0)
		clients_admit(lobby, fd);
}

void clients_wait(struct clients *lobby, struct pollfd *extras, size_t extra_count,
                  uint64_t until_us)
{
	struct pollfd all[LOBBY_MAX_EXTRAS + 1 + LOBBY_MAX_CALLERS + LOBBY_MAX_PIPES];
	struct pollfd *listener = mempcpy(all, extras, extra_count * sizeof(*extras));
	struct pollfd *callers = listener + 1, *pipes = callers + lobby->caller_count;
	uint64_t resume_us = lobby->drained_us + DRAIN_PAUSE_US;
	bool paused = clock_now_us() < resume_us;
	size_t pipe_count = paused ? 0 : lobby->pipe_count;

	*listener =
		(struct pollfd){ .fd = lobby->listen_fd,
		                 .events = lobby->caller_count < LOBBY_MAX_CALLERS ? POLLIN : 0 };
	for (size_t i = 0; i < lobby->caller_count; i++)
		callers[i] = (struct pollfd){ .fd = lobby->callers[i].fd, .events = POLLIN };
	for (size_t i = 0; i < pipe_count; i++)
		pipes[i] = (struct pollfd){ .fd = lobby->pipes[i], .events = POLLIN };
	poll(all, (nfds_t)(pipes - all) + pipe_count,
	     clock_ms_until(paused ? MIN(until_us, resume_us) : until_us));

	memcpy(extras, all, extra_count * sizeof(*extras));
	/* From the back, since each may drop its own slot. */
	for (size_t i = pipe_count; i-- > 0;)
		if (pipes[i].revents)
			drain_pipe(lobby, i);
	for (size_t i = lobby->caller_count; i-- > 0;)
		if (callers[i].revents)
			hear_caller(lobby, &lobby->callers[i]);
	if (listener->revents)
		accept_caller(lobby);
}

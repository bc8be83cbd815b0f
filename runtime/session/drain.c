/* drain.c - reading and dropping the output of a session's background processes. */
#include "session/drain.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/scope.h"

/* This is work outside the sandbox's limits, so a process that floods its pipe is slowed. */
enum { PAUSE_US = 10000 };

static void close_pipe(struct drain *drain, size_t index)
{
	int *slot = &drain->pipes[index];

	close(*slot);
	memmove(slot, slot + 1, (--drain->count - index) * sizeof(*slot));
}

void drain_add(struct drain *drain, int pipe_fd)
{
	/* Most commands leave no process behind. */
	if (poll(&(struct pollfd){ .fd = pipe_fd }, 1, 0) > 0) {
		close(pipe_fd);
		return;
	}
	if (drain->count == DRAIN_MAX_PIPES)
		close_pipe(drain, 0);
	drain->pipes[drain->count++] = pipe_fd;
}

size_t drain_watch(const struct drain *drain, struct pollfd *slots, uint64_t *until_us)
{
	if (clock_now_us() < drain->resume_us) {
		*until_us = MIN(*until_us, drain->resume_us);
		return 0;
	}
	for (size_t i = 0; i < drain->count; i++)
		slots[i] = (struct pollfd){ .fd = drain->pipes[i], .events = POLLIN };
	return drain->count;
}

void drain_read(struct drain *drain, const struct pollfd *slots, size_t count)
{
	static char dropped[1 << 16];

	/* From the back, since each may drop its own slot. */
	for (size_t i = count; i-- > 0;) {
		if (!slots[i].revents)
			continue;
		ssize_t got = read(drain->pipes[i], dropped, sizeof(dropped));
		if (got > 0)
			drain->resume_us = clock_now_us() + PAUSE_US;
		else if (got == 0 || errno != EAGAIN)
			close_pipe(drain, i);
	}
}

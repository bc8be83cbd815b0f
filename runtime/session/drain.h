/* drain.h - reading and dropping the output of a session's background processes. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

/* With more pipes, the oldest is closed. */
enum { DRAIN_MAX_PIPES = 512 };

struct drain {
	int pipes[DRAIN_MAX_PIPES];
	size_t count;
	uint64_t resume_us;
};

void drain_add(struct drain *drain, int pipe_fd);

/* Fills `slots` and returns their number. During a pause it lowers `until_us` instead. */
size_t drain_watch(const struct drain *drain, struct pollfd *slots, uint64_t *until_us);
void drain_read(struct drain *drain, const struct pollfd *slots, size_t count);

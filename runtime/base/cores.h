/* cores.h - the processors that a sandbox is told of. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* The first `count` of those that the thread `tid` may run on; 0 is the caller. Sets errno. */
static inline int cores_first(pid_t tid, uint32_t count, cpu_set_t *out)
{
	CPU_ZERO(out);
	if (sched_getaffinity(tid, sizeof(*out), out) < 0)
		return -1;
	for (uint32_t core = 0, seen = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, out) && ++seen > count)
			CPU_CLR(core, out);
	return 0;
}

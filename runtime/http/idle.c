/* idle.c - measuring idle cores. */
#include "http/idle.h"

#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "settings/cores.h"

/* /proc/stat counts in hundredths of a second. */
enum { INTERVAL_US = 50000, MAX_STAT_BYTES = 4 << 20, IDLE_COLUMN = 4 };

/* Of the cores that this process may run on, since boot; 0 if that is not known. */
static uint64_t read_idle_us(void)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	uint64_t ticks = 0;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 ||
	    file_read(AT_FDCWD, "/proc/stat", MAX_STAT_BYTES, &text, &ignored) < 0)
		return 0;
	for (char *at = text.data; (at = strstr(at, "\ncpu"));) {
		uint64_t cpu = strtoull(at + strlen("\ncpu"), &at, 10), idle = 0;

		for (int column = 1; column <= IDLE_COLUMN; column++)
			idle = strtoull(at, &at, 10);
		if (CPU_ISSET(cpu, &cpus))
			ticks += idle;
	}
	return ticks * (1000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* A core counts as idle if it was so for three quarters of the time. */
static uint64_t measure_idle_cores(void)
{
	uint64_t began_us = clock_now_us(), before_us = read_idle_us();

	usleep(INTERVAL_US);

	uint64_t after_us = read_idle_us(), span_us = clock_now_us() - began_us;
	return before_us && after_us > before_us ? (after_us - before_us + span_us / 4) / span_us
	                                         : 0;
}

static void *watch(void *context)
{
	struct queue *queue = context;
	/* Under a CPU quota, a core that is idle is not one to be had. */
	bool has_quota = queue->cores < cores_allowed();

	for (;;) {
		queue_await_contention(queue);

		uint64_t idle_cores = measure_idle_cores();
		queue_report_idle(queue, has_quota ? 0 : idle_cores);
	}
	return NULL;
}

int idle_watch(struct queue *queue, struct error *err)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, watch, queue);
	if (errno)
		return error_errno(err, "start a thread");
	pthread_detach(thread);
	return 0;
}

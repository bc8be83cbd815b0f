/* budget.c - ending an installation that its caller has left, or that is over its budget. */
#include "package/budget.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/tree.h"
#include "engine/package_layer.h"

enum { CHECK_INTERVAL_MS = 250 };

static const char *_Atomic staging_dir;

void install_budget_set_dir(const char *dir)
{
	staging_dir = dir;
}

static int add_size(void *total, const struct tree_entry *entry, struct error *err)
{
	(void)err;
	*(uint64_t *)total += (uint64_t)entry->stat.st_size;
	return 0;
}

static uint64_t downloaded_bytes(void)
{
	const char *dir = staging_dir;
	AUTO_CLOSE int fd = dir ? open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	uint64_t total = 0;
	struct error ignored;

	if (fd >= 0)
		tree_walk(fd, "downloads", &(struct tree_visitor){ add_size, NULL, &total },
		          &ignored);
	return total;
}

static void send_exceeded(const struct settings *settings, enum limit limit, uint64_t value)
{
	struct error err;

	error_set(
		&err, ERROR_REFUSED,
		"installing the packages passed its %s of %s; raise [packages] %s in %s/config.ini",
		limit == LIMIT_DISK ? "disk budget" : "timeout", limit_format(limit, value).text,
		limit_rows[limit].key, settings->paths.config);
	channel_send_error(PACKAGE_CHANNEL_FD, &err);
}

static void wait_for_end(const struct settings *settings)
{
	const struct package_settings *budget = &settings->packages;
	struct pollfd caller = { .fd = PACKAGE_CHANNEL_FD, .events = POLLIN };
	uint64_t start_us = clock_now_us();

	while (poll(&caller, 1, CHECK_INTERVAL_MS) <= 0) {
		if ((clock_now_us() - start_us) / 1000 > budget->timeout_ms) {
			send_exceeded(settings, LIMIT_TIMEOUT, budget->timeout_ms);
			return;
		}
		if (downloaded_bytes() > budget->disk_bytes) {
			send_exceeded(settings, LIMIT_DISK, budget->disk_bytes);
			return;
		}
	}
}

static void *watch(void *settings)
{
	struct error ignored;

	wait_for_end(settings);
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);

	const char *dir = staging_dir;
	if (dir)
		tree_remove(AT_FDCWD, dir, &ignored);
	_exit(1);
}

int install_budget_start(const struct settings *settings, struct error *err)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, watch, (void *)settings);
	return errno ? error_errno(err, "start a thread") : 0;
}

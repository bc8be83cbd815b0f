/* disk.c - holding to the disk limit the files that lie on a host disk. */
#include "jail/limits/disk.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/clock.h"
#include "contract/protocol.h"
#include "jail/limits/walker.h"
#include "jail/task.h"

enum {
	TICK_US = 30000,
	WALK_US = 500000, /* between walks that nothing calls for, unless they are expensive */
	MAX_SPACING_US = 250000, /* between those that the host's free space calls for */
};

static struct statvfs measure(struct jail *jail, int fd)
{
	struct statvfs state = { 0 };
	struct error err;

	if (fstatvfs(fd, &state) < 0) {
		error_errno(&err, "measure the sandbox's disk");
		jail_fail(jail, &err);
	}
	return state;
}

uint64_t disk_tmpfs_bytes(struct jail *jail)
{
	struct statvfs state = measure(jail, jail->disk_fd);

	return (uint64_t)(state.f_blocks - state.f_bfree) * state.f_frsize;
}

static int start_walk(struct jail *jail, uint64_t now_us, struct error *err)
{
	struct disk_watch *disk = &jail->disk;
	struct statvfs host = measure(jail, disk->host_fd);

	disk->free_bytes_then = (uint64_t)host.f_bfree * host.f_frsize;
	disk->free_files_then = host.f_ffree;
	disk->walk_started_us = now_us;
	disk->walking = true;
	disk->wants_walk = false;
	disk->walks_paused = disk->pauses;
	return channel_send(disk->walker_fd, ANSWER, NULL, 0, err);
}

static int finish_walk(struct disk_watch *disk, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct disk_tally tally;

	disk->walking = false;
	if (channel_expect(disk->walker_fd, ANSWER, 0, &answer, err) < 0 ||
	    message_read(&answer, &tally, sizeof(tally), err) < 0)
		return error_wrap(err, "measure the sandbox's files");
	disk->used_bytes = tally.bytes;
	disk->used_files = tally.files;
	disk->walk_ended_us = clock_now_us();
	disk->walk_cost_us = disk->walk_ended_us - disk->walk_started_us;
	return 0;
}

int disk_start(struct jail *jail, struct error *err)
{
	struct disk_watch *disk = &jail->disk;

	if (!walker_is_needed(jail))
		return 0;
	if (walker_start(jail, err) < 0 || start_walk(jail, clock_now_us(), err) < 0 ||
	    finish_walk(disk, err) < 0)
		return -1;
	/* Files that are over the limit already may shrink, or nothing could ever clean them. */
	disk->allowed_bytes = MAX(jail_limit(jail, LIMIT_DISK), disk->used_bytes + MIB(1));
	disk->allowed_files = MAX(jail_file_limit(jail), disk->used_files + 64);
	return 0;
}

void disk_end(struct jail *jail)
{
	/* It is this process's own child and has not been reaped, so the pid is still its own. */
	if (jail->disk.walker_pid > 0 && kill(jail->disk.walker_pid, SIGKILL) == 0)
		waitpid(jail->disk.walker_pid, NULL, 0);
}

static uint64_t allowed_on_host(struct jail *jail)
{
	return less(jail->disk.allowed_bytes, disk_tmpfs_bytes(jail) + jail->disk.unlinked_bytes);
}

int disk_hear_walker(struct jail *jail, struct error *err)
{
	struct disk_watch *disk = &jail->disk;
	err->errnum = 0;
	int status = finish_walk(disk, err);
	bool over =
		disk->used_bytes > allowed_on_host(jail) || disk->used_files > disk->allowed_files;

	/* A rename can cut a walk short, or show it the same files twice. So either finding is
	 * tested on a paused sandbox. */
	if ((status < 0 || over) && !disk->walks_paused && err->errnum != EPIPE) {
		disk->pauses = disk->wants_walk = true;
		disk->due_us = clock_now_us() + TICK_US / 10;
		return 0;
	}
	disk->pauses = false;
	disk->over = over;
	for (struct task *task = jail->tasks; task && over; task = task->next)
		task_end(jail, task, STATUS_DISK);
	return status;
}

/* The files cannot have grown by more than the whole file system has. Returns that bound in
 * hundredths of the headroom that the last walk left. */
static uint64_t possible_growth(struct jail *jail)
{
	const struct disk_watch *disk = &jail->disk;
	struct statvfs host = measure(jail, disk->host_fd);
	uint64_t allowed_bytes = allowed_on_host(jail);
	uint64_t bytes = less(disk->free_bytes_then, (uint64_t)host.f_bfree * host.f_frsize);
	uint64_t files = less(disk->free_files_then, host.f_ffree);

	if (disk->used_bytes > allowed_bytes)
		return 100;
	return MAX(bytes * 100 / (allowed_bytes - disk->used_bytes + MIB(1)),
	           files * 100 / (less(disk->allowed_files, disk->used_files) + 64));
}

uint64_t disk_tick(struct jail *jail, uint64_t now_us)
{
	struct disk_watch *disk = &jail->disk;
	struct error err;

	if (disk->walker_fd < 0 || !(jail_is_occupied(jail) || disk->wants_walk))
		return NEVER;
	if (now_us < disk->due_us && (disk->pauses || disk->walking || !disk->wants_walk))
		return disk->due_us;

	uint64_t growth = possible_growth(jail), rest_us = now_us - disk->walk_ended_us;
	if (disk->walking)
		disk->pauses |= growth >= 100;
	else if ((disk->wants_walk || rest_us > MAX(WALK_US, 400 * disk->walk_cost_us) ||
	          (growth >= 50 && rest_us > MIN(4 * disk->walk_cost_us, MAX_SPACING_US))) &&
	         start_walk(jail, now_us, &err) < 0)
		jail_fail(jail, &err);
	return disk->due_us = now_us + TICK_US;
}

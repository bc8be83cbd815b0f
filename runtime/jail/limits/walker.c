/* walker.c - the process that adds up the sandbox's files on a host disk. */
#include "jail/limits/walker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/channel.h"
#include "base/tree.h"
#include "contract/protocol.h"

enum { JAIL_FD };

static int count_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct disk_tally *tally = context;
	uint64_t names = S_ISDIR(entry->stat.st_mode) ? 1 : MAX(entry->stat.st_nlink, 1);

	(void)err;
	tally->bytes += (uint64_t)entry->stat.st_blocks * 512 / names;
	tally->files++;
	return 0;
}

/* The roots are the descriptors after JAIL_FD. */
static _Noreturn void serve(int root_count)
{
	AUTO_MESSAGE struct message request = { 0 };
	struct error err;

	while (channel_receive(JAIL_FD, &request, &err) == 0) {
		struct disk_tally tally = { 0 };
		const struct tree_visitor counter = { .enter = count_entry, .context = &tally };
		int status = 0;

		for (int i = 1; i <= root_count && status == 0; i++)
			status = tree_walk(JAIL_FD + i, ".", &counter, &err);
		if (status < 0 || channel_send(JAIL_FD, ANSWER, &tally, sizeof(tally), &err) < 0)
			channel_send_error(JAIL_FD, &err);
	}
	_exit(0);
}

/* `fds` are the channel and then the roots. */
static _Noreturn void be_walker(int *fds, int count)
{
	prctl(PR_SET_NAME, "tuckbox-walker");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < count; i++)
		fds[i] = fcntl(fds[i], F_DUPFD, count);
	for (int i = 0; i < count; i++)
		if (dup2(fds[i], i) < 0)
			_exit(1);
	close_range((unsigned)count, ~0U, 0);
	serve(count - 1);
}

bool walker_is_needed(const struct jail *jail)
{
	bool needed = jail->upper_fd >= 0;

	for (size_t i = 0; i < jail->spec->mounts.count; i++)
		needed |= jail->spec->mounts.items[i].counts_as_disk;
	return needed && jail_limit(jail, LIMIT_DISK) != LIMIT_NONE;
}

/* By its path, since root has no power over the files behind an idmapped mount. */
static int open_volume(const struct mount_point *bind, struct error *err)
{
	const char *path = bind->upper_dir ?: bind->source;
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? error_errno(err, "open %s", path) : fd;
}

int walker_start(struct jail *jail, struct error *err)
{
	const struct mount_points *mounts = &jail->spec->mounts;
	int *fds = arena_alloc(&jail->arena, (mounts->count + 2) * sizeof(int));
	int ends[2], count = 0;

	if (channel_pair(ends, err) < 0)
		return -1;
	AUTO_CLOSE int walkers_end = fds[count++] = ends[1];
	jail->disk.walker_fd = ends[0];
	if (jail->upper_fd >= 0)
		fds[count++] = jail->upper_fd;
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].counts_as_disk &&
		    (fds[count++] = open_volume(&mounts->items[i], err)) < 0)
			return -1;
	jail->disk.host_fd = fds[1];
	jail->disk.walker_pid = fork();
	if (jail->disk.walker_pid == 0)
		be_walker(fds, count);
	return jail->disk.walker_pid < 0 ? error_errno(err, "start a process") : 0;
}

/* upper.c - a writable root whose files lie on a host disk. */
#include "jail/limits/upper.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/tree.h"
#include "jail/setup/root.h"
#include "jail/watchdog/memory.h"

struct tally {
	uint64_t bytes, files;
};

static int count_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct tally *tally = context;
	uint64_t names = S_ISDIR(entry->stat.st_mode) ? 1 : MAX(entry->stat.st_nlink, 1);

	(void)err;
	tally->bytes += (uint64_t)entry->stat.st_blocks * 512 / names;
	tally->files++;
	return 0;
}

/* A walk that a rename cuts short has still counted what it met. */
static struct tally walk(struct upper *upper)
{
	struct tally tally = { 0 };
	const struct tree_visitor counter = { .enter = count_entry, .context = &tally };
	uint64_t start_us = clock_now_us();
	struct statvfs host = { 0 };
	struct error ignored;

	fstatvfs(upper->fd, &host);
	upper->free_bytes_then = (uint64_t)host.f_bfree * host.f_frsize;
	upper->free_files_then = host.f_ffree;
	tree_walk(upper->fd, ".", &counter, &ignored);
	upper->used_bytes = tally.bytes;
	upper->used_files = tally.files;

	uint64_t now_us = clock_now_us(), cost_us = now_us - start_us;
	upper->walk_allowed_us = now_us + 4 * cost_us;
	upper->walk_due_us = now_us + MAX(400 * cost_us, 500000);
	return tally;
}

int upper_attach(struct jail *jail, struct error *err)
{
	struct upper *upper = &jail->upper;
	const char *path = jail->spec->upper_dir;

	if (!path) {
		path = arena_format(&jail->arena, "%s/%s", jail->setup.scratch_dir,
		                    jail->order.name);
		upper->scratch_fd = open(jail->setup.scratch_dir, O_PATH | O_CLOEXEC);
	}
	if (file_make_dirs(AT_FDCWD, path, 0700, err) < 0)
		return -1;
	upper->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (upper->fd < 0 || flock(upper->fd, LOCK_SH) < 0 ||
	    mount(path, "upper", NULL, MS_BIND, NULL) < 0)
		return error_errno(err, "open %s", path);

	/* A root that is over the limit already may shrink, or nothing could ever clean it. */
	struct tally tally = walk(upper);
	upper->allowed_bytes = MAX(jail_limit(jail, LIMIT_DISK), tally.bytes + MIB(1));
	upper->allowed_files = MAX(root_file_limit(jail), tally.files + 64);
	return 0;
}

bool upper_is_over(struct jail *jail, uint64_t now_us)
{
	struct upper *upper = &jail->upper;
	struct statvfs host;

	if (upper->fd < 0 || fstatvfs(upper->fd, &host) < 0)
		return false;
	uint64_t room = less(upper->allowed_bytes,
	                     memory_disk_bytes(jail) + jail->watch.buffers.unlinked_bytes);
	/* It cannot have grown by more than the whole file system has. */
	bool suspect = upper->used_bytes + less(upper->free_bytes_then,
	                                        (uint64_t)host.f_bfree * host.f_frsize) >
	                       room ||
	               upper->used_files + less(upper->free_files_then, host.f_ffree) >
	                       upper->allowed_files;
	if (now_us < (suspect ? upper->walk_allowed_us : upper->walk_due_us))
		return false;
	struct tally tally = walk(upper);
	return tally.bytes > room || tally.files > upper->allowed_files;
}

void upper_release(struct jail *jail)
{
	struct error ignored;

	if (jail->upper.fd < 0)
		return;
	/* The overlay lasts while it is anyone's root or directory. Whoever waits for the jail's
	 * end of file may mount the same files at once, and exit would close descriptors first. */
	if (jail->root_fd >= 0 && fchdir(jail->kit_fd) == 0 && umount2("/", MNT_DETACH) == 0 &&
	    chroot(".") == 0)
		close_slot(&jail->root_fd);
	if (jail->upper.scratch_fd >= 0)
		tree_remove(jail->upper.scratch_fd, jail->order.name, &ignored);
}

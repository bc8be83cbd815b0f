/* read_only_devices.c - a Landlock ruleset that leaves out a few devices. */
#include "jail/read_only_devices.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

/* From linux/landlock.h. Without REFER, no file could move to another directory. */
enum { WRITE_FILE = 1 << 1, REFER = 1 << 13, RULE_PATH_BENEATH = 1 };

static int grant(int ruleset_fd, const char *path, uint64_t rights)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	const struct __attribute__((packed)) {
		uint64_t rights;
		int32_t fd;
	} rule = { rights, fd };

	return fd < 0 ? -1
	              : (int)syscall(SYS_landlock_add_rule, ruleset_fd, RULE_PATH_BENEATH, &rule,
	                             0);
}

/* What follows `path` in the target of a read-only device at or below it; or NULL. */
static const char *find_below(const struct mount_points *mounts, const char *path)
{
	for (const struct mount_point *at = mounts->items; at < mounts->items + mounts->count; at++)
		if (at->mode == SPEC_READ_ONLY_DEVICE &&
		    strncmp(at->target, path, strlen(path)) == 0 &&
		    strchr("/", at->target[strlen(path)]))
			return at->target + strlen(path);
	return NULL;
}

/* `dir` is "" for the root. Sets errno. */
static int grant_others(int ruleset_fd, const struct mount_points *mounts, const char *dir)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSEDIR DIR *list = file_open_dir(AT_FDCWD, *dir ? dir : "/");

	for (struct dirent *entry; list && (entry = file_next_entry(list));) {
		const char *path = arena_format(&arena, "%s/%s", dir, entry->d_name);
		const char *rest = find_below(mounts, path);

		if (!rest ? grant(ruleset_fd, path, WRITE_FILE) < 0
		          : *rest && grant_others(ruleset_fd, mounts, path) < 0)
			return -1;
	}
	return list ? 0 : -1;
}

int read_only_devices_enforce(const struct mount_points *mounts, struct error *err)
{
	const uint64_t handled = WRITE_FILE | REFER;

	if (!find_below(mounts, ""))
		return 0;

	AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (fd < 0)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"a read-only device needs Linux 5.19 with Landlock; leave out :ro");
	if (grant(fd, "/", REFER) < 0 || grant_others(fd, mounts, "") < 0 ||
	    syscall(SYS_landlock_restrict_self, fd, 0) < 0)
		return error_errno(err, "make a device read-only");
	return 0;
}

/* stage.c - the keeper's namespaces, and the directory in which it and its jails mount things. */
#include "keeper/stage.h"

#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/userns.h"

/* The root of a user namespace with one id is an ordinary user in all but name. */
static bool has_other_ids(void)
{
	char map[256], *at = map;

	file_peek(AT_FDCWD, "/proc/self/uid_map", map, sizeof(map));
	strtoul(at, &at, 10);
	strtoul(at, &at, 10);
	unsigned long first_range_size = strtoul(at, &at, 10);
	return first_range_size > 1 || at[strspn(at, " \n")];
}

static int enter_as_user(struct error *err)
{
	uid_t uid = geteuid();
	struct stat sysctls;

	if (stat("/proc/sys", &sysctls) == 0 && sysctls.st_uid == uid && uid != 65534)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"this user namespace holds the host's root and no other id, so programs "
			"would run as root; run tuckbox outside it");
	if (userns_enter(AT_FDCWD, 0, 0, err) == 0) {
		if (unshare(CLONE_NEWNS) == 0)
			return 0;
		error_errno(err, "create a mount namespace");
	}
	err->kind = ERROR_UNSUPPORTED;
	return error_remedy(err,
	                    "this kernel refuses user namespaces; `tuckbox doctor` has the fix");
}

static int enter_as_root(struct error *err)
{
	if (unshare(CLONE_NEWNS) == 0)
		return 0;
	error_errno(err, "create a mount namespace");
	err->kind = ERROR_UNSUPPORTED;
	return error_remedy(err, "root needs CAP_SYS_ADMIN here; try an ordinary user, or run "
	                         "`tuckbox doctor`");
}

int stage_enter(struct keeper *keeper, struct error *err)
{
	static const char *const dirs[] = { STAGE_DIRS };
	const char *stage = arena_format(&keeper->arena, "%s/stage", keeper->runtime_dir);

	keeper->privileged = geteuid() == 0 && has_other_ids();
	if (file_make_dirs(AT_FDCWD, stage, 0700, err) < 0 ||
	    (keeper->privileged ? enter_as_root(err) : enter_as_user(err)) < 0)
		return -1;
	/* A slave sees what the host mounts later. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
	    mount("stage", stage, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0 ||
	    chdir(stage) < 0) {
		error_errno(err, "mount a tmpfs in a namespace of its own");
		return error_remedy(err, "`tuckbox doctor` has the fix");
	}
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++)
		if (mkdir(dirs[i], 0700) < 0)
			return error_errno(err, "create %s/%s", stage, dirs[i]);
	return 0;
}

/* owner.c - creating files in a container from outside. */
#include "docker/container/owner.h"

#include <limits.h>
#include <linux/securebits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"

/* A chown afterwards would not do: root's id has no meaning in an idmapped volume. */
int owner_act_as(const struct sandbox *sandbox, struct error *err)
{
	struct stat owner;

	if (fstat(sandbox->code_fd, &owner) < 0)
		return error_errno(err, "find the owner of the container's files");
	if (owner.st_uid == geteuid())
		return 0;
	if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) < 0)
		return error_errno(err, "keep root's capabilities");
	setfsgid(owner.st_gid);
	setfsuid(owner.st_uid);
	return 0;
}

void owner_leave(void)
{
	setfsuid(geteuid());
	setfsgid(getegid());
	prctl(PR_SET_SECUREBITS, 0, 0, 0, 0);
}

int owner_become(const struct sandbox *sandbox, struct error *err)
{
	AUTO_CLOSE int space_fd = sandbox_owner(sandbox, err);

	if (space_fd < 0)
		return -1;
	/* EINVAL: it is the caller's own already. */
	if (setns(space_fd, CLONE_NEWUSER) < 0 && errno != EINVAL)
		return error_errno(err, "join the container's user namespace");
	return owner_act_as(sandbox, err);
}

int owner_make_dirs(int root_fd, const char *path)
{
	AUTO_CLOSE int fd = file_open_in_root(root_fd, path, O_PATH | O_DIRECTORY, 0);
	char parent[PATH_MAX];

	if (fd >= 0 || errno != ENOENT)
		return take_fd(&fd);
	snprintf(parent, sizeof(parent), "/%s", path);
	fd = file_open_in_root(root_fd, "/", O_PATH | O_DIRECTORY, 0);
	for (char *name = parent + 1, *end; fd >= 0 && *name; name = end + (*end == '/')) {
		AUTO_CLOSE int parent_fd = take_fd(&fd);
		char after = *(end = strchrnul(name, '/'));
		mode_t mask = umask(0);

		*end = '\0';
		int failure =
			mkdirat(parent_fd, name, 0755) < 0 && errno != EEXIST ? errno : ENOENT;
		umask(mask);
		fd = file_open_in_root(root_fd, parent, O_PATH | O_DIRECTORY, 0);
		if (fd < 0 && errno == ENOENT)
			errno = failure;
		*end = after;
	}
	return take_fd(&fd);
}

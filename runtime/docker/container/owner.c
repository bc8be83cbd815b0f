/* owner.c - creating files in a container from outside. */
#include "docker/container/owner.h"

#include <linux/securebits.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "files/tree_writer.h"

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
	AUTO_TREE_WRITER struct tree_writer writer = { .top_fd = root_fd,
		                                       .policy.links = LINKS_IN_ROOT };
	struct error err;
	int fd = tree_writer_open_directory(&writer, path, &err);

	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int owner_make_workdir(const struct sandbox *sandbox, const char *path, struct error *err)
{
	if (!path[1])
		return 0;
	if (owner_act_as(sandbox, err) < 0)
		return -1;

	int workdir_fd = owner_make_dirs(sandbox->root_fd, path);
	close_slot(&workdir_fd);
	owner_leave();
	return 0;
}

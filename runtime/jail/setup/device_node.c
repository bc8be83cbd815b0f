/* device_node.c - the node of a host's device in a sandbox. */
#include "jail/setup/device_node.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "base/file.h"

#define OPEN_TO_ALL (S_IROTH | S_IWOTH)
#define PLACE "device"

/* The node outlives the tmpfs's place on the stage. */
static int make_node(uint32_t owner, dev_t number)
{
	if ((mkdir(PLACE, 0700) < 0 && errno != EEXIST) ||
	    mount(PLACE, PLACE, "tmpfs", MS_NOSUID, "mode=700") < 0)
		return -1;

	bool made = mknod(PLACE "/node", S_IFCHR, number) == 0 && chmod(PLACE "/node", 0660) == 0 &&
	            chown(PLACE "/node", owner, owner) == 0;
	AUTO_CLOSE int fd =
		made ? open_tree(AT_FDCWD, PLACE "/node", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC) : -1;
	return umount2(PLACE, MNT_DETACH) < 0 ? -1 : take_fd(&fd);
}

/* Root's programs run under an id that owns nothing, and devtmpfs has no idmapped mounts. So they
 * get a node of their own. A pty works only through its node on devpts, which goes when it is
 * closed; one of root's changes its owner, as at a login. */
static int lend_as_root(uint32_t host_id, int tree_fd, const struct stat *node)
{
	struct statfs filesystem;

	if (fstatfs(tree_fd, &filesystem) == 0 && filesystem.f_type != DEVPTS_SUPER_MAGIC)
		return make_node(host_id, node->st_rdev);
	errno = EPERM;
	if (node->st_uid != 0 || fchownat(tree_fd, "", host_id, (gid_t)-1, AT_EMPTY_PATH) < 0)
		return -1;
	return fcntl(tree_fd, F_DUPFD_CLOEXEC, 0);
}

/* The sandbox's /dev is read-only, but the directory behind it is not. */
static int make_mount_point(int dir_fd, const char *path)
{
	const char *slash = strchr(path, '/');

	if (!slash)
		return mknodat(dir_fd, path, S_IFREG | 0666, 0) < 0 && errno != EEXIST ? -1 : 0;

	AUTO_FREE char *name = strndup(path, (size_t)(slash - path));
	if (!name || (mkdirat(dir_fd, name, 0755) < 0 && errno != EEXIST))
		return -1;
	AUTO_CLOSE int below_fd = file_open_beneath(dir_fd, name, O_PATH | O_DIRECTORY, 0);
	return below_fd < 0 ? -1 : make_mount_point(below_fd, slash + 1);
}

int device_node_lend(const struct jail *jail, const struct mount_point *bind, int tree_fd,
                     const struct stat *node, struct error *err)
{
	/* A device on a read-only mount can still be written to. */
	struct mount_attr flags = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID |
		                                MOUNT_ATTR_NOEXEC,
		                    .propagation = MS_PRIVATE };
	uint32_t host_id = jail->setup.host_id;

	if (strncmp(bind->target, "/dev/", 5) == 0 &&
	    make_mount_point(jail->generated_fd, bind->target + 1) < 0)
		return error_errno(err, "create %s", bind->target);
	/* The keeper may be older than the caller's membership of a group. */
	if (access(bind->source, R_OK) < 0 && access(bind->source, W_OK) < 0)
		return error_errno(err, "open");

	bool opens =
		!host_id || node->st_uid == host_id || (node->st_mode & OPEN_TO_ALL) == OPEN_TO_ALL;
	AUTO_CLOSE int fd =
		opens ? fcntl(tree_fd, F_DUPFD_CLOEXEC, 0) : lend_as_root(host_id, tree_fd, node);
	if (fd < 0) {
		error_errno(err, "lend it to the program");
		return error_remedy(err, "run tuckbox as an ordinary user who can open it");
	}
	if (mount_setattr(fd, "", AT_EMPTY_PATH, &flags, sizeof(flags)) < 0)
		return error_errno(err, "restrict");
	return take_fd(&fd);
}

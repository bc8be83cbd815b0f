/* copy_up.c - making a directory of an overlay wholly the upper layer's.
 *
 * The kernel copies a file up when it is touched. A directory that has a lower part stays merged
 * with it, so each is replaced by a new one, the innermost first. That only renames what was copied
 * before: the slow part of the work is never visible. */
#include "jail/watchdog/copy_up.h"

#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/tree.h"

#define NEW_DIRECTORY ".tuckbox-rename"

/* Another process can add a file to the old directory just before it is replaced. */
enum { MAX_ROUNDS = 8 };

struct copy_up {
	bool (*is_wanted)(const void *context);
	const void *context;
	dev_t device;
};

static int open_directory(int dir_fd, const char *name)
{
	return openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* overlayfs shows one link for a merged directory, but so does btrfs for any. A rename onto a
 * directory that is not empty tells them apart, and changes nothing. */
static bool is_merged(int dir_fd, const char *name)
{
	struct stat seen;

	if (fstatat(dir_fd, name, &seen, AT_SYMLINK_NOFOLLOW) < 0 || seen.st_nlink != 1)
		return false;
	if (mkdirat(dir_fd, NEW_DIRECTORY, 0700) < 0)
		return true;
	AUTO_CLOSE int fd = open_directory(dir_fd, NEW_DIRECTORY);
	bool merged = mkdirat(fd, "filler", 0700) < 0 ||
	              (renameat(dir_fd, name, dir_fd, NEW_DIRECTORY) < 0 && errno == EXDEV);
	unlinkat(fd, "filler", AT_REMOVEDIR);
	unlinkat(dir_fd, NEW_DIRECTORY, AT_REMOVEDIR);
	return merged;
}

static int touch_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	const struct copy_up *copy = context;
	const struct timespec times[] = { entry->stat.st_atim, { .tv_nsec = UTIME_OMIT } };

	if (!copy->is_wanted(copy->context))
		return error_set(err, ERROR_BUSY, "the caller has gone");
	if (S_ISDIR(entry->stat.st_mode) && entry->stat.st_dev != copy->device)
		return error_set(err, ERROR_UNSUPPORTED, "%s is a mount point", entry->name);
	if (utimensat(entry->dir_fd, entry->name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "copy %s up", entry->name);
	return S_ISDIR(entry->stat.st_mode) && !is_merged(entry->dir_fd, entry->name) ? TREE_SKIP
	                                                                              : 0;
}

/* Returns the directory's descriptor, and gives its owner every permission on it. */
static int unlock(int dir_fd, const char *name, struct stat *before)
{
	AUTO_CLOSE int fd = open_directory(dir_fd, name);

	if (fd < 0 || fstat(fd, before) < 0 ||
	    ((before->st_mode & S_IRWXU) != S_IRWXU && fchmod(fd, before->st_mode | S_IRWXU) < 0))
		return -1;
	return take_fd(&fd);
}

/* A directory gets a new parent only if it is writable itself. */
static int move_entry(int from_fd, int to_fd, const char *name)
{
	struct stat before;

	if (renameat(from_fd, name, to_fd, name) == 0 || errno == ENOENT)
		return 0;
	AUTO_CLOSE int fd = errno == EACCES ? unlock(from_fd, name, &before) : -1;
	if (fd < 0)
		return -1;
	int status = renameat(from_fd, name, to_fd, name);
	fchmod(fd, before.st_mode);
	return status;
}

static int move_entries(int from_fd, int to_fd)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(from_fd, ".");
	int status = dir ? 0 : -1;

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		status |= move_entry(from_fd, to_fd, entry->d_name);
	return status;
}

static void copy_xattrs(int from_fd, int to_fd)
{
	char names[1024], value[4096];
	ssize_t size = flistxattr(from_fd, names, sizeof(names));

	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1) {
		ssize_t length = fgetxattr(from_fd, name, value, sizeof(value));
		if (length >= 0)
			fsetxattr(to_fd, name, value, (size_t)length, 0);
	}
}

static int replace_directory(int dir_fd, const char *name, const struct stat *seen)
{
	const struct timespec times[] = { seen->st_atim, seen->st_mtim };
	AUTO_CLOSE int old_fd = unlock(dir_fd, name, &(struct stat){ 0 });

	if (old_fd < 0 || mkdirat(dir_fd, NEW_DIRECTORY, 0700) < 0)
		return -1;
	AUTO_CLOSE int new_fd = open_directory(dir_fd, NEW_DIRECTORY);
	copy_xattrs(old_fd, new_fd);
	for (int round = 0; round < MAX_ROUNDS && move_entries(old_fd, new_fd) == 0; round++)
		if (renameat(dir_fd, NEW_DIRECTORY, dir_fd, name) == 0)
			return fchmod(new_fd, seen->st_mode) | futimens(new_fd, times);
	move_entries(new_fd, old_fd);
	unlinkat(dir_fd, NEW_DIRECTORY, AT_REMOVEDIR);
	fchmod(old_fd, seen->st_mode);
	return -1;
}

/* Below the top, the parent is about to be replaced too, and then gets its mode back. */
static int leave_directory(void *context, const struct tree_entry *entry, struct error *err)
{
	AUTO_CLOSE int parent_fd =
		entry->depth ? unlock(entry->dir_fd, ".", &(struct stat){ 0 }) : -1;

	(void)context;
	if (replace_directory(entry->dir_fd, entry->name, &entry->stat) < 0)
		return error_errno(err, "replace %s", entry->name);
	return 0;
}

void copy_up_directory(int dir_fd, const char *name, bool (*is_wanted)(const void *context),
                       const void *context)
{
	struct copy_up copy = { .is_wanted = is_wanted, .context = context };
	const struct tree_visitor visitor = { touch_entry, leave_directory, &copy };
	struct error ignored;
	struct stat parent;

	if (fstat(dir_fd, &parent) < 0)
		return;
	copy.device = parent.st_dev;
	tree_walk(dir_fd, name, &visitor, &ignored);
}

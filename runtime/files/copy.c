/* copy.c - copying a tree, one entry at a time and relative to descriptors. */
#include "files/copy.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/sendfile.h>

#include "base/file.h"
#include "base/tree.h"

struct copier {
	const struct copy_rules *rules;
	const char *top_name;
	int top_fd;
	int dir_fd; /* the directory of the copy that the walk is in */
	dev_t device;
	uint64_t left_bytes;
	/* Holds one link, named by its source's inode, to each file that has several. A path to the
	 * first copy would not do, since it may be longer than any that the kernel takes. */
	char shelf[40];
	bool failed;
	struct error *first_failure;
};

static const char *name_of_copy(const struct copier *copier, const struct tree_entry *entry)
{
	return entry->depth ? entry->name : copier->top_name;
}

static mode_t mode_of_copy(const struct copier *copier, const struct tree_entry *entry)
{
	mode_t mode = entry->stat.st_mode & (copier->rules->untrusted ? 0755 : 0777);

	return mode | (S_ISDIR(entry->stat.st_mode) ? S_IRWXU : S_IRUSR);
}

static int give_away(const struct copier *copier, const char *name)
{
	if (copier->rules->owner == (uid_t)-1)
		return 0;
	return fchownat(copier->dir_fd, name, copier->rules->owner, copier->rules->group,
	                AT_SYMLINK_NOFOLLOW);
}

static int keep_times(const struct copier *copier, const struct tree_entry *entry, const char *name)
{
	const struct timespec times[2] = { entry->stat.st_atim, entry->stat.st_mtim };

	return utimensat(copier->dir_fd, name, times, AT_SYMLINK_NOFOLLOW);
}

/* The program's files are the caller's own, so the caller may open them up for a moment. */
static int set_unlocked(const struct copier *copier, const struct tree_entry *entry, bool unlocked)
{
	mode_t mode = entry->stat.st_mode & ALLPERMS;
	mode_t needed = S_ISDIR(entry->stat.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

	if (!copier->rules->untrusted || (mode & needed) == needed)
		return 0;
	return fchmodat(entry->dir_fd, entry->name, unlocked ? mode | needed : mode,
	                AT_SYMLINK_NOFOLLOW);
}

static int copy_range(struct copier *copier, int from, int to, off_t start, off_t end)
{
	if ((uint64_t)(end - start) > copier->left_bytes) {
		errno = EDQUOT;
		return -1;
	}
	copier->left_bytes -= (uint64_t)(end - start);
	if (lseek(to, start, SEEK_SET) < 0)
		return -1;
	while (start < end) {
		ssize_t put = sendfile(to, from, &start, (size_t)MIN(end - start, INT_MAX));
		if (put <= 0)
			return (int)put;
	}
	return 0;
}

static int copy_content(struct copier *copier, int from, int to, off_t size)
{
	for (off_t start, end = 0; end < size;) {
		start = lseek(from, end, SEEK_DATA);
		if (start < 0)
			return errno == ENXIO ? ftruncate(to, size) : -1;
		end = lseek(from, start, SEEK_HOLE);
		if (end < 0 || copy_range(copier, from, to, start, end) < 0)
			return -1;
	}
	return 0;
}

static int copy_file(struct copier *copier, const struct tree_entry *entry, const char *name)
{
	if (set_unlocked(copier, entry, true) < 0)
		return -1;
	AUTO_CLOSE int from =
		openat(entry->dir_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (set_unlocked(copier, entry, false) < 0 || from < 0)
		return -1;

	AUTO_CLOSE int to = openat(copier->dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                           mode_of_copy(copier, entry));
	return to < 0 ? -1 : copy_content(copier, from, to, entry->stat.st_size);
}

/* Where the destination has no hard links each name gets a copy, while most_bytes lasts. */
static int copy_linked_file(struct copier *copier, const struct tree_entry *entry, const char *name)
{
	char shelved[sizeof(copier->shelf) + 24];
	uint64_t random = 0;

	if (!copier->shelf[0]) {
		if (getrandom(&random, sizeof(random), 0) < 0)
			return -1;
		snprintf(copier->shelf, sizeof(copier->shelf), ".tuckbox-links-%016" PRIx64,
		         random);
		mkdirat(copier->top_fd, copier->shelf, S_IRWXU);
	}
	snprintf(shelved, sizeof(shelved), "%s/%ju", copier->shelf, (uintmax_t)entry->stat.st_ino);
	if (linkat(copier->top_fd, shelved, copier->dir_fd, name, 0) == 0)
		return 0;
	if (copy_file(copier, entry, name) < 0)
		return -1;
	/* EEXIST: the shelved file has as many links as this file system allows. */
	if (linkat(copier->dir_fd, name, copier->top_fd, shelved, 0) < 0 && errno == EEXIST)
		unlinkat(copier->top_fd, shelved, 0);
	return 0;
}

static int copy_symlink(const struct copier *copier, const struct tree_entry *entry,
                        const char *name)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(entry->dir_fd, entry->name, target, sizeof(target) - 1);

	if (size < 0)
		return -1;
	target[size] = '\0';
	return symlinkat(target, copier->dir_fd, name);
}

static int copy_leaf(struct copier *copier, const struct tree_entry *entry, const char *name)
{
	mode_t mode = entry->stat.st_mode;
	int status;

	if (!S_ISREG(mode) && !S_ISLNK(mode) && !S_ISFIFO(mode))
		return 0;
	if (unlinkat(copier->dir_fd, name, 0) < 0 && errno != ENOENT)
		return -1;
	if (S_ISLNK(mode))
		status = copy_symlink(copier, entry, name);
	else if (S_ISFIFO(mode))
		status = mkfifoat(copier->dir_fd, name, mode_of_copy(copier, entry));
	else if (entry->stat.st_nlink > 1 && copier->rules->untrusted)
		status = copy_linked_file(copier, entry, name);
	else
		status = copy_file(copier, entry, name);
	return status < 0 || give_away(copier, name) < 0 ? -1 : keep_times(copier, entry, name);
}

static int change_directory(struct copier *copier, const char *name)
{
	int fd = openat(copier->dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return -1;
	close(copier->dir_fd);
	copier->dir_fd = fd;
	return 0;
}

static int enter_directory(struct copier *copier, const struct tree_entry *entry, const char *name)
{
	if (set_unlocked(copier, entry, true) < 0 ||
	    faccessat(entry->dir_fd, entry->name, R_OK | X_OK, AT_EACCESS) < 0)
		return -1;
	if (change_directory(copier, name) == 0)
		return 0;
	if (errno == ENOTDIR && unlinkat(copier->dir_fd, name, 0) < 0)
		return -1;
	if (mkdirat(copier->dir_fd, name, mode_of_copy(copier, entry)) < 0 ||
	    give_away(copier, name) < 0)
		return -1;
	return change_directory(copier, name);
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct copier *copier = context;
	const char *name = name_of_copy(copier, entry);

	if (entry->depth == 0)
		copier->device = entry->stat.st_dev;
	if (copier->rules->untrusted && entry->stat.st_dev != copier->device)
		return TREE_SKIP;
	if ((S_ISDIR(entry->stat.st_mode) ? enter_directory : copy_leaf)(copier, entry, name) == 0)
		return 0;
	if (errno == ENOSPC || errno == EDQUOT || errno == EROFS)
		return error_errno(err, "copy %s", name);
	if (!copier->failed)
		error_errno(copier->first_failure, "copy %s", name);
	copier->failed = true;
	if (S_ISDIR(entry->stat.st_mode))
		set_unlocked(copier, entry, false);
	return TREE_SKIP;
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct copier *copier = context;

	set_unlocked(copier, entry, false);
	if (entry->depth == 0)
		return 0;
	if (change_directory(copier, "..") < 0)
		return error_errno(err, "leave the copy of %s", entry->name);
	keep_times(copier, entry, entry->name); /* it may have been there, and be another user's */
	return 0;
}

int copy_tree(int from_fd, const char *from, int to_fd, const char *to,
              const struct copy_rules *rules, struct error *err)
{
	struct error first_failure, unremoved;
	struct copier copier = { .rules = rules,
		                 .top_name = to,
		                 .top_fd = to_fd,
		                 .dir_fd = fcntl(to_fd, F_DUPFD_CLOEXEC, 0),
		                 .left_bytes = rules->most_bytes,
		                 .first_failure = &first_failure };

	if (copier.dir_fd < 0)
		return error_errno(err, "copy %s", to);
	int status = tree_walk(from_fd, from, &(struct tree_visitor){ enter, leave, &copier }, err);
	close(copier.dir_fd);
	if (copier.shelf[0])
		tree_remove(to_fd, copier.shelf, &unremoved);
	if (status == 0 && copier.failed) {
		*err = first_failure;
		return -1;
	}
	return status;
}

/* tree_writer.c - creating entries under a policy for links, replacement, modes and owner. */
#include "files/tree_writer.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/tree.h"

struct pending_directory {
	const char *path;
	mode_t mode;
	struct timespec mtime;
};

#define TIMES(mtime) ((struct timespec[]){ { .tv_nsec = UTIME_OMIT }, *(mtime) })

bool tree_is_procfs(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC;
}

int tree_write_at(void *fd, uint64_t offset, const char *data, size_t size, struct error *err)
{
	for (ssize_t put; size; offset += (uint64_t)put, data += put, size -= (size_t)put)
		if ((put = pwrite(*(const int *)fd, data, size, (off_t)offset)) < 0)
			return error_errno(err, "write");
	return 0;
}

static int fail_write(const char *path, struct error *err)
{
	return error_errno(err, "write %.400s", path);
}

static int open_child(int dir_fd, const char *name)
{
	return openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int set_owner(const struct tree_writer *writer, int dir_fd, const char *name)
{
	const struct stat *owner = writer->policy.owner;

	return owner ? fchownat(dir_fd, name, owner->st_uid, owner->st_gid,
	                        AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
	             : 0;
}

static const char *temporary_name(struct tree_writer *writer)
{
	if (!*writer->temporary)
		snprintf(writer->temporary, sizeof(writer->temporary), ".tuckbox-%08x%08x",
		         arc4random(), arc4random());
	return writer->temporary;
}

int tree_writer_finish_directory(const struct tree_writer *writer, int fd,
                                 const struct tree_node *node)
{
	if (tree_is_procfs(fd))
		return 0;
	if (node->mtime && utimensat(fd, ".", TIMES(node->mtime), 0) < 0)
		return -1;
	return writer->policy.use_umask ? 0 : fchmodat(fd, ".", node->mode & ALLPERMS, 0);
}

static bool is_on_top_device(const struct tree_writer *writer, int fd)
{
	struct stat top, seen;

	return fstat(writer->top_fd, &top) == 0 && fstat(fd, &seen) == 0 &&
	       top.st_dev == seen.st_dev;
}

/* Sets errno. A directory that exists may be another user's, and then keeps its mode. */
static int put_directory(const struct tree_writer *writer, int dir_fd, const char *name,
                         mode_t mode)
{
	const enum tree_replace replace = writer->policy.replace;
	const struct tree_node unlocked = { .mode = (mode & ALLPERMS) | S_IRWXU };
	const bool is_new = mkdirat(dir_fd, name, unlocked.mode) == 0;

	if (!is_new && errno != EEXIST)
		return -1;

	AUTO_CLOSE int fd = open_child(dir_fd, name);
	if (!is_new && replace == REPLACE_NOTHING && !is_on_top_device(writer, fd)) {
		errno = EEXIST;
		return -1;
	}
	if (fd < 0 && !is_new && errno == ENOTDIR && replace >= REPLACE_FILE_BY_ANY)
		return unlinkat(dir_fd, name, 0) < 0 ? -1
		                                     : put_directory(writer, dir_fd, name, mode);
	if (fd < 0 || (is_new && set_owner(writer, fd, "") < 0))
		return -1;
	return tree_writer_finish_directory(writer, fd, &unlocked) < 0 && is_new ? -1 : 0;
}

/* Returns the descriptor of a regular file, and 0 for the other kinds. Sets errno. */
static int create(int dir_fd, const char *name, const struct tree_node *node)
{
	if (node->hard_link)
		return linkat(node->hard_link_dir_fd, node->hard_link, dir_fd, name, 0);
	if (node->whiteout)
		return mknodat(dir_fd, name, S_IFCHR, 0);
	if (S_ISLNK(node->mode))
		return symlinkat(node->data, dir_fd, name);
	if (S_ISFIFO(node->mode))
		return mkfifoat(dir_fd, name, node->mode & ACCESSPERMS);
	if (S_ISREG(node->mode))
		return openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		              node->mode & ACCESSPERMS);
	errno = EOPNOTSUPP;
	return -1;
}

/* Closes the file. A change of owner clears the set-id bits, so the mode comes after it. */
static int complete_file(const struct tree_writer *writer, int new_fd, const char *path,
                         const struct tree_node *node, struct error *err)
{
	AUTO_CLOSE int fd = new_fd;

	if (node->size && (node->fill ? ftruncate(fd, (off_t)node->size)
	                              : file_write_fd(fd, node->data, (size_t)node->size)) < 0)
		return fail_write(path, err);
	if (node->fill && node->fill(node->context, fd, err) < 0)
		return error_wrap(err, "%.400s", path);
	/* NFS reports a full disk only when the file is closed. */
	if (set_owner(writer, fd, "") < 0 ||
	    (!writer->policy.use_umask && fchmod(fd, node->mode & ALLPERMS) < 0) ||
	    (node->mtime && futimens(fd, TIMES(node->mtime)) < 0) || close(take_fd(&fd)) < 0)
		return fail_write(path, err);
	return 0;
}

static int complete_special(const struct tree_writer *writer, int dir_fd, const char *name,
                            const struct tree_node *node)
{
	if (set_owner(writer, dir_fd, name) < 0 ||
	    (S_ISFIFO(node->mode) && !writer->policy.use_umask &&
	     fchmodat(dir_fd, name, node->mode & ALLPERMS, AT_SYMLINK_NOFOLLOW) < 0))
		return -1;
	return node->mtime ? utimensat(dir_fd, name, TIMES(node->mtime), AT_SYMLINK_NOFOLLOW) : 0;
}

/* tar writes a hard link to itself for a file that it was given twice. */
static bool is_linked_already(int dir_fd, const char *name, const struct tree_node *node)
{
	struct stat old, new;

	return node->hard_link && fstatat(dir_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(node->hard_link_dir_fd, node->hard_link, &new, AT_SYMLINK_NOFOLLOW) == 0 &&
	       old.st_ino == new.st_ino &&old.st_dev == new.st_dev;
}

/* `path` is for messages. */
static int put_file(struct tree_writer *writer, int dir_fd, const char *name, const char *path,
                    const struct tree_node *node, struct error *err)
{
	const struct tree_policy *policy = &writer->policy;
	const char *made = policy->atomic ? temporary_name(writer) : name;

	if (is_linked_already(dir_fd, name, node))
		return 0;

	int fd = create(dir_fd, made, node), status = 0;
	if (fd < 0 && errno == EEXIST && policy->replace != REPLACE_NOTHING) {
		if (policy->replace == REPLACE_ANY ? tree_remove(dir_fd, made, err) == 0
		                                   : unlinkat(dir_fd, made, 0) == 0)
			fd = create(dir_fd, made, node);
	}
	if (fd < 0)
		return fail_write(path, err);
	if (!node->hard_link && S_ISREG(node->mode))
		status = complete_file(writer, fd, path, node, err);
	else if (!node->hard_link && complete_special(writer, dir_fd, made, node) < 0)
		status = fail_write(path, err);
	if (status == 0 && policy->atomic && renameat(dir_fd, made, dir_fd, name) < 0)
		status = fail_write(path, err);
	if (status < 0)
		unlinkat(dir_fd, made, 0);
	return status;
}

/* A directory at the top holds one link to each such file, named by its number. The path of the
 * first name would not do: it may be too long, or lead through a directory that is locked by now.
 * Where the file system makes no further link, the name gets a copy. */
static int put_linked_file(struct tree_writer *writer, int dir_fd, const char *name,
                           const char *path, const struct tree_node *node, struct error *err)
{
	char pooled[sizeof(writer->link_pool) + 24];
	const struct tree_node link = { .hard_link = pooled, .hard_link_dir_fd = writer->top_fd };

	if (!*writer->link_pool) {
		snprintf(writer->link_pool, sizeof(writer->link_pool), "%s-links",
		         temporary_name(writer));
		mkdirat(writer->top_fd, writer->link_pool, S_IRWXU);
	}
	snprintf(pooled, sizeof(pooled), "%s/%" PRIu64, writer->link_pool, node->inode);
	if (put_file(writer, dir_fd, name, path, &link, err) == 0)
		return 0;
	if (put_file(writer, dir_fd, name, path, node, err) < 0)
		return -1;
	/* EEXIST: the pooled file has as many links as this file system allows. */
	if (linkat(dir_fd, name, writer->top_fd, pooled, 0) < 0 && errno == EEXIST)
		unlinkat(writer->top_fd, pooled, 0);
	return 0;
}

static int put(struct tree_writer *writer, int dir_fd, const char *name, const char *path,
               const struct tree_node *node, struct error *err)
{
	if (!node->hard_link && S_ISDIR(node->mode))
		return put_directory(writer, dir_fd, name, node->mode) < 0 ? fail_write(path, err)
		                                                           : 0;
	return (node->inode ? put_linked_file : put_file)(writer, dir_fd, name, path, node, err);
}

int tree_writer_put(struct tree_writer *writer, int dir_fd, const char *name,
                    const struct tree_node *node, struct error *err)
{
	return put(writer, dir_fd, name, name, node, err);
}

/* The one place where a path of several names is resolved. Sets errno. */
static int resolve_directory(const struct tree_writer *writer, const char *path, int flags)
{
	path += strspn(path, "/");
	return (writer->policy.links == LINKS_IN_ROOT ? file_open_in_root : file_open_beneath)(
		writer->top_fd, *path ? path : ".", O_PATH | O_DIRECTORY | flags, 0);
}

static int fail_directory(const struct tree_writer *writer, const char *path, struct error *err)
{
	if (errno == ELOOP && writer->policy.links == LINKS_REFUSED)
		return error_set(
			err, ERROR_INVALID,
			"%.400s is a symbolic link, which is never followed; name its target",
			path);
	error_errno(err, "create directory %.400s", path);
	err->kind = err->errnum == ENOTDIR ? ERROR_INVALID : err->kind;
	return -1;
}

/* Opens `path`, which is `name` in dir_fd, and creates it if it is missing. */
static int enter_directory(const struct tree_writer *writer, int dir_fd, const char *name,
                           const char *path, struct error *err)
{
	const struct tree_policy *policy = &writer->policy;
	AUTO_CLOSE int fd = open_child(dir_fd, name);
	const bool is_new = fd < 0 && errno == ENOENT;

	if (fd < 0 && !is_new) {
		fd = resolve_directory(writer, path, 0);
		return fd < 0 ? fail_directory(writer, path, err) : take_fd(&fd);
	}
	if (is_new &&
	    (put_directory(writer, dir_fd, name, 0755) < 0 || (fd = open_child(dir_fd, name)) < 0))
		return fail_directory(writer, path, err);
	if (policy->on_directory &&
	    policy->on_directory(policy->context, dir_fd, name, is_new, err) < 0)
		return -1;
	return take_fd(&fd);
}

static void drop_cache(struct tree_writer *writer)
{
	if (writer->cached_path)
		close(writer->cached_fd);
	free(writer->cached_path);
	writer->cached_path = NULL;
}

static int open_names(struct tree_writer *writer, const char *const *names, size_t count,
                      struct error *err)
{
	AUTO_BUFFER struct buffer path = { 0 };

	buffer_add_text(&path, "");
	for (size_t i = 0; i < count; i++)
		buffer_format(&path, "%s%s", i ? "/" : "", names[i]);
	if (writer->cached_path && strcmp(writer->cached_path, path.data) == 0)
		return writer->cached_fd;

	AUTO_CLOSE int fd = open_child(writer->top_fd, ".");
	if (fd < 0)
		return error_errno(err, "open the destination");
	path.size = 0;
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int parent_fd = take_fd(&fd);
		buffer_format(&path, "%s%s", i ? "/" : "", names[i]);
		if ((fd = enter_directory(writer, parent_fd, names[i], path.data, err)) < 0)
			return -1;
	}
	if (tree_is_procfs(fd))
		return error_set(err, ERROR_REFUSED, "/proc cannot be written");
	drop_cache(writer);
	if (!(writer->cached_path = strdup(path.data)))
		abort();
	return writer->cached_fd = take_fd(&fd);
}

static int split_path(struct arena *arena, const char *path, struct strings *out, struct error *err)
{
	struct strings names = { 0 };

	if (strlen(path) >= PATH_MAX)
		return error_set(err, ERROR_REFUSED, "the path %.64s... is longer than %d bytes",
		                 path, PATH_MAX - 1);
	strings_split(arena, &names, path, "/");
	for (size_t i = 0; i < names.count; i++) {
		if (strcmp(names.items[i], "..") == 0)
			return error_set(
				err, ERROR_INVALID,
				"%.400s: a path with '..' could lead out of the destination", path);
		if (strcmp(names.items[i], ".") != 0)
			strings_add(arena, out, names.items[i]);
	}
	return 0;
}

int tree_writer_open_directory(struct tree_writer *writer, const char *path, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings names = { 0 };

	if (split_path(&arena, path, &names, err) < 0)
		return -1;
	return open_names(writer, names.items, names.count, err);
}

int tree_writer_open_parent(struct tree_writer *writer, struct arena *arena, const char *path,
                            const char **name, struct error *err)
{
	struct strings names = { 0 };

	if (split_path(arena, path, &names, err) < 0)
		return -1;
	*name = names.count ? names.items[--names.count] : "";
	return open_names(writer, names.items, names.count, err);
}

static int add_hard_link(struct tree_writer *writer, int dir_fd, const char *name, const char *path,
                         const char *target, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int target_dir_fd =
		resolve_directory(writer, dirname(arena_text(&arena, target)), 0);
	const char *slash = strrchr(target, '/');
	const struct tree_node link = { .hard_link = slash ? slash + 1 : target,
		                        .hard_link_dir_fd = target_dir_fd };
	struct stat seen;

	if (target_dir_fd < 0 ||
	    fstatat(target_dir_fd, link.hard_link, &seen, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISDIR(seen.st_mode))
		return error_set(
			err, ERROR_NOT_FOUND,
			"%.400s is a hard link to %.400s, which is no file of the destination",
			path, target);
	return put_file(writer, dir_fd, name, path, &link, err);
}

int tree_writer_add(struct tree_writer *writer, const char *path, const struct tree_node *node,
                    struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const bool is_directory = !node->hard_link && S_ISDIR(node->mode);
	const char *name = "";
	int dir_fd = tree_writer_open_parent(writer, &arena, path, &name, err);

	if (dir_fd < 0)
		return -1;
	if (!*name)
		return is_directory ? 0
		                    : error_set(err, ERROR_INVALID, "'%.200s' must be a directory",
		                                path);
	if (*writer->cached_path)
		path = arena_format(&arena, "%s/%s", writer->cached_path, name);
	else
		path = name;
	if (node->hard_link)
		return add_hard_link(writer, dir_fd, name, path, node->hard_link, err);
	if (put(writer, dir_fd, name, path, node, err) < 0) {
		/* A link that may be followed stands for its directory, as /bin does. */
		AUTO_CLOSE int fd = is_directory && err->errnum == ENOTDIR
		                            ? resolve_directory(writer, path, 0)
		                            : -1;
		return fd < 0 ? -1 : 0;
	}
	if (is_directory && (node->mtime || (node->mode & S_IRWXU) != S_IRWXU))
		*LIST_ADD(&writer->arena, &writer->pending) = (struct pending_directory){
			arena_text(&writer->arena, path), node->mode,
			node->mtime ? *node->mtime : (struct timespec){ .tv_nsec = UTIME_OMIT }
		};
	return 0;
}

void tree_writer_close(struct tree_writer *writer)
{
	struct error ignored;

	if (*writer->link_pool)
		tree_remove(writer->top_fd, writer->link_pool, &ignored);
	*writer->link_pool = '\0';
	/* In reverse, since a directory's final mode may lock those below it. */
	while (writer->pending.count) {
		const struct pending_directory *dir =
			&writer->pending.items[--writer->pending.count];
		AUTO_CLOSE int fd = resolve_directory(writer, dir->path, O_NOFOLLOW);

		tree_writer_finish_directory(
			writer, fd, &(struct tree_node){ dir->mode, .mtime = &dir->mtime });
	}
	writer->pending.items = NULL;
	arena_free(&writer->arena);
	drop_cache(writer);
}

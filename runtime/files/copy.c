/* copy.c - walking a tree, and giving each entry to the tree writer. */
#include "files/copy.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "base/file.h"
#include "base/script.h"

struct copier {
	const struct copy_rules *rules;
	const char *top_name;
	struct tree_writer writer;
	int dir_fd;         /* the directory of the copy that the walk is in */
	struct buffer path; /* of the present entry, for the merge */
	dev_t device;
	uint64_t bytes_left;
	struct error first_failure;
};

static int copy_range(const struct copy_source *source, int to, off_t start, off_t end)
{
	if (source->bytes_left) {
		if ((uint64_t)(end - start) > *source->bytes_left) {
			errno = EDQUOT;
			return -1;
		}
		*source->bytes_left -= (uint64_t)(end - start);
	}
	if (lseek(to, start, SEEK_SET) < 0)
		return -1;
	while (start < end) {
		ssize_t put = sendfile(to, source->fd, &start, (size_t)MIN(end - start, INT_MAX));
		if (put <= 0)
			return (int)put;
	}
	return 0;
}

static int copy_content(void *context, int to, struct error *err)
{
	const struct copy_source *source = context;

	for (off_t start, end = 0; (uint64_t)end < source->node.size;) {
		start = lseek(source->fd, end, SEEK_DATA);
		if (start < 0 && errno == ENXIO)
			return 0;
		end = start < 0 ? -1 : lseek(source->fd, start, SEEK_HOLE);
		if (end < 0 || copy_range(source, to, start, end) < 0)
			return error_errno(err, "copy");
	}
	return 0;
}

int copy_source_open(const struct tree_entry *entry, struct copy_source *out)
{
	out->node = (struct tree_node){ entry->stat.st_mode, &entry->stat.st_mtim, .context = out };
	if (S_ISLNK(entry->stat.st_mode)) {
		ssize_t size = readlinkat(entry->dir_fd, entry->name, out->target,
		                          sizeof(out->target) - 1);
		if (size < 0)
			return -1;
		out->target[size] = '\0';
		out->node.data = out->target;
		out->node.size = (uint64_t)size;
	}
	if (!S_ISREG(entry->stat.st_mode))
		return 0;
	out->node.size = (uint64_t)entry->stat.st_size;
	out->node.fill = copy_content;
	out->node.inode = entry->stat.st_nlink > 1 ? entry->stat.st_ino : 0;
	out->fd =
		openat(entry->dir_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return out->fd < 0 ? -1 : 0;
}

void copy_source_close(struct copy_source *source)
{
	close_slot(&source->fd);
}

/* The program's files are the caller's own, so the caller may make them readable for a moment. */
static int set_unlocked(const struct copier *copier, const struct tree_entry *entry, bool unlocked)
{
	mode_t mode = entry->stat.st_mode & ALLPERMS;
	mode_t needed = S_ISDIR(entry->stat.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

	if (!copier->rules->untrusted || (mode & needed) == needed)
		return 0;
	return fchmodat(entry->dir_fd, entry->name, unlocked ? mode | needed : mode,
	                AT_SYMLINK_NOFOLLOW);
}

static mode_t mode_of_copy(const struct copier *copier, mode_t mode)
{
	if (copier->rules->keep_modes)
		return (mode & (S_IFMT | 01777)) | S_IRUSR | (S_ISDIR(mode) ? S_IXUSR : 0);
	return (mode & (S_IFMT | (copier->rules->untrusted ? 0755 : 0777))) | S_IRUSR;
}

static bool merges(const struct copier *copier, const struct tree_entry *entry)
{
	return copier->rules->merge && copier->rules->untrusted && entry->depth;
}

/* The copy is read and not the source, which may have changed again. */
static int record_original(struct copier *copier, const char *name)
{
	struct tree_entry copy = { .dir_fd = copier->dir_fd, .name = name };
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1 };

	if (!copier->rules->merge || copier->rules->untrusted)
		return 0;
	if (fstatat(copy.dir_fd, name, &copy.stat, AT_SYMLINK_NOFOLLOW) < 0 ||
	    copy_source_open(&copy, &source) < 0)
		return -1;
	source.node.mode =
		(source.node.mode & (S_IFMT | 0755)) | S_IRUSR; /* as it will come back */
	merge_add_original(copier->rules->merge, copier->path.data, &source.node, source.fd);
	return 0;
}

/* This and the next two set errno. */
static int copy_leaf(struct copier *copier, const struct tree_entry *entry, const char *name)
{
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1,
		                                       .bytes_left = &copier->bytes_left };
	const mode_t mode = entry->stat.st_mode;
	struct error err;

	if (!S_ISREG(mode) && !S_ISLNK(mode) && !S_ISFIFO(mode))
		return 0;
	if (set_unlocked(copier, entry, true) < 0)
		return -1;

	int status = copy_source_open(entry, &source);
	if (set_unlocked(copier, entry, false) < 0 || status < 0)
		return -1;
	source.node.mode = mode_of_copy(copier, mode);
	source.node.inode = copier->rules->untrusted ? source.node.inode : 0;
	if ((merges(copier, entry)
	             ? merge_put(copier->rules->merge, &copier->writer, copier->dir_fd,
	                         copier->path.data, &source.node, source.fd, &err)
	             : tree_writer_put(&copier->writer, copier->dir_fd, name, &source.node,
	                               &err)) == 0)
		return record_original(copier, name);
	errno = err.errnum;
	return -1;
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
	const struct tree_node node = { .mode = mode_of_copy(copier, entry->stat.st_mode) };
	struct error err;

	if (set_unlocked(copier, entry, true) < 0 ||
	    faccessat(entry->dir_fd, entry->name, R_OK | X_OK, AT_EACCESS) < 0)
		return -1;
	if (merges(copier, entry))
		name = merge_enter_directory(copier->rules->merge, copier->dir_fd,
		                             copier->path.data);
	if (tree_writer_put(&copier->writer, copier->dir_fd, name, &node, &err) < 0) {
		errno = err.errnum;
		return -1;
	}
	return record_original(copier, name) < 0 ? -1 : change_directory(copier, name);
}

static void drop_last_name(struct buffer *path)
{
	const char *slash = memrchr(path->data, '/', path->size);

	path->size = slash ? (size_t)(slash - path->data) : 0;
	path->data[path->size] = '\0';
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct copier *copier = context;
	const char *name = entry->depth ? entry->name : copier->top_name;
	const bool is_directory = S_ISDIR(entry->stat.st_mode);

	if (entry->depth == 0)
		copier->device = entry->stat.st_dev;
	if (copier->rules->untrusted &&
	    (entry->stat.st_dev != copier->device || script_is_marked(entry->name, &entry->stat)))
		return TREE_SKIP;
	if (entry->depth)
		buffer_format(&copier->path, "%s%s", copier->path.size ? "/" : "", name);

	int status = (is_directory ? enter_directory : copy_leaf)(copier, entry, name);
	if (status == 0 && is_directory)
		return 0;
	if (status < 0 && (errno == ENOSPC || errno == EDQUOT || errno == EROFS))
		return error_errno(err, "copy %s", name);
	if (status < 0 && !*copier->first_failure.text)
		error_errno(&copier->first_failure, "copy %s", name);
	if (is_directory)
		set_unlocked(copier, entry, false);
	drop_last_name(&copier->path);
	return TREE_SKIP;
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct copier *copier = context;
	struct merge *merge = merges(copier, entry) ? copier->rules->merge : NULL;
	const struct copy_rules *rules = copier->rules;
	const struct tree_node node = { mode_of_copy(copier, entry->stat.st_mode),
		                        .mtime = &entry->stat.st_mtim };
	const struct copied_directory done = { entry, copier->path.data, copier->dir_fd };

	if (rules->after_directory && rules->after_directory(rules->context, &done, err) < 0)
		return -1;
	set_unlocked(copier, entry, false);
	if (entry->depth == 0)
		return 0;
	/* This may fail for a directory that was there, and is another user's. */
	if (!merge || !merge_is_untouched(merge, copier->path.data, &node, -1))
		tree_writer_finish_directory(&copier->writer, copier->dir_fd, &node);
	if (change_directory(copier, "..") < 0)
		return error_errno(err, "leave the copy of %s", entry->name);
	if (merge)
		merge_leave_directory(merge, copier->dir_fd, copier->path.data);
	drop_last_name(&copier->path);
	return 0;
}

int copy_tree(int from_fd, const char *from, int to_fd, const char *to,
              const struct copy_rules *rules, struct error *err)
{
	const struct tree_policy policy = { .replace = REPLACE_FILE_BY_ANY,
		                            .atomic = rules->untrusted,
		                            .use_umask = !rules->keep_modes,
		                            .owner = rules->owner };
	struct copier copier = { .rules = rules,
		                 .top_name = to,
		                 .writer = { .top_fd = to_fd, .policy = policy },
		                 .dir_fd = fcntl(to_fd, F_DUPFD_CLOEXEC, 0),
		                 .bytes_left = rules->max_bytes };

	if (copier.dir_fd < 0)
		return error_errno(err, "copy %s", to);
	buffer_add_text(&copier.path, rules->merge_path ?: "");

	int status = tree_walk(from_fd, from, &(struct tree_visitor){ enter, leave, &copier }, err);
	close(copier.dir_fd);
	buffer_free(&copier.path);
	tree_writer_close(&copier.writer);
	if (status == 0 && *copier.first_failure.text) {
		*err = copier.first_failure;
		return -1;
	}
	return status;
}

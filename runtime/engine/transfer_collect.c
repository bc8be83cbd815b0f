/* transfer_collect.c - taking the wanted files of a workspace into memory. */
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/script.h"
#include "base/tree.h"
#include "engine/transfer.h"

struct collector {
	struct transfer *transfer;
	const char *top;
	struct buffer path;
	size_t depth; /* of the entry that `path` names */
	uint64_t bytes_left;
};

static bool is_wanted(const struct strings *wanted, const char *path)
{
	for (size_t i = 0; i < wanted->count; i++) {
		const char *want = wanted->items[i];
		size_t size = strlen(want);
		if (strcmp(want, ".") == 0 || fnmatch(want, path, FNM_LEADING_DIR) == 0 ||
		    (strncmp(want, path, size) == 0 && (!path[size] || path[size] == '/')))
			return true;
	}
	return false;
}

static bool may_hold_wanted(const struct strings *wanted, const struct buffer *dir)
{
	for (size_t i = 0; i < wanted->count; i++) {
		const char *want = wanted->items[i];
		size_t plain_size = strcspn(want, "*?[\\");
		if (strcmp(want, ".") == 0 ||
		    strncmp(want, dir->data, MIN(plain_size, dir->size)) == 0)
			return true;
	}
	return false;
}

static bool was_changed(const struct transfer *transfer, const struct stat *stat)
{
	const struct timespec *at = &stat->st_mtim, *began = &transfer->began;

	return S_ISREG(stat->st_mode) &&
	       (at->tv_sec != began->tv_sec ? at->tv_sec > began->tv_sec
	                                    : at->tv_nsec >= began->tv_nsec);
}

static void move_to(struct collector *collector, const struct tree_entry *entry)
{
	struct buffer *path = &collector->path;

	if (entry->depth == 0) {
		buffer_add_text(path, strcmp(collector->top, ".") == 0 ? "" : collector->top);
		return;
	}
	for (; collector->depth >= entry->depth; collector->depth--) {
		const char *slash = memrchr(path->data, '/', path->size);
		path->size = slash ? (size_t)(slash - path->data) : 0;
	}
	buffer_format(path, "%s%s", path->size ? "/" : "", entry->name);
	collector->depth = entry->depth;
}

/* These two return why the content is missing, or NULL. */
static const char *read_link(struct collector *collector, const struct tree_entry *entry,
                             struct file_entry *file)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(entry->dir_fd, entry->name, target, sizeof(target));

	if (size < 0)
		return strerror(errno);
	file->size = (uint64_t)size;
	file->data = arena_copy(collector->transfer->arena, target, (size_t)size);
	return NULL;
}

static const char *read_file(struct collector *collector, const struct tree_entry *entry,
                             struct file_entry *file)
{
	/* In a live session, a process may have put a FIFO in the file's place since. */
	AUTO_CLOSE int fd =
		openat(entry->dir_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return strerror(errno);

	char *data = arena_alloc(collector->transfer->arena, (size_t)file->size + 1);
	ssize_t got = pread(fd, data, (size_t)file->size, 0);
	if (got < 0)
		return strerror(errno);
	file->size = (uint64_t)got;
	file->data = data;
	return NULL;
}

static const char *read_content(struct collector *collector, const struct tree_entry *entry,
                                struct file_entry *file)
{
	if (file->type == FILE_ENTRY_OTHER)
		return "not a file, a directory or a link";
	if (file->size > collector->bytes_left)
		return "the files of one request may be at most 32M together";
	collector->bytes_left -= file->size;
	return (file->type == FILE_ENTRY_LINK ? read_link : read_file)(collector, entry, file);
}

static enum file_entry_type type_of(mode_t mode)
{
	if (S_ISREG(mode))
		return FILE_ENTRY_FILE;
	if (S_ISDIR(mode))
		return FILE_ENTRY_DIRECTORY;
	return S_ISLNK(mode) ? FILE_ENTRY_LINK : FILE_ENTRY_OTHER;
}

static void add_file_entry(struct collector *collector, const struct tree_entry *entry,
                           const char *omitted)
{
	struct transfer *transfer = collector->transfer;

	transfer->truncated = transfer->out.count == TRANSFER_MAX_FILES;
	if (transfer->truncated)
		return;

	struct file_entry *file = LIST_ADD(transfer->arena, &transfer->out);
	file->path = arena_text(transfer->arena, collector->path.data);
	file->type = type_of(entry->stat.st_mode);
	file->omitted = omitted;
	if (file->type == FILE_ENTRY_DIRECTORY)
		return;
	file->size = (uint64_t)entry->stat.st_size;
	file->executable = file->type == FILE_ENTRY_FILE && (entry->stat.st_mode & S_IXUSR);
	if (!transfer->only_names)
		file->omitted = read_content(collector, entry, file);
}

/* Why the walk must stay out of this directory, or NULL. */
static const char *obstacle(const struct collector *collector, const struct tree_entry *entry)
{
	if (collector->path.size + 1 + NAME_MAX > TRANSFER_MAX_PATH)
		return "nested too deeply";
	if (collector->transfer->only_device &&
	    entry->stat.st_dev != collector->transfer->only_device)
		return "a bind";
	if (faccessat(entry->dir_fd, entry->name, R_OK | X_OK, AT_EACCESS) < 0)
		return strerror(errno);
	return NULL;
}

static int visit(void *context, const struct tree_entry *entry, struct error *err)
{
	struct collector *collector = context;
	struct transfer *transfer = collector->transfer;

	(void)err;
	move_to(collector, entry);
	if (collector->path.size == 0)
		return 0;
	if (transfer->truncated || !may_hold_wanted(&transfer->wanted, &collector->path) ||
	    script_is_marked(entry->name, &entry->stat))
		return TREE_SKIP;

	const char *omitted = S_ISDIR(entry->stat.st_mode) ? obstacle(collector, entry) : NULL;
	if ((!transfer->only_changed || was_changed(transfer, &entry->stat)) &&
	    is_wanted(&transfer->wanted, collector->path.data))
		add_file_entry(collector, entry, omitted);
	return omitted || (entry->depth && entry->depth == transfer->max_depth) ? TREE_SKIP : 0;
}

int transfer_collect(int dir_fd, const char *name, const char *path, struct transfer *transfer,
                     struct error *err)
{
	struct collector collector = { transfer, path, .bytes_left = TRANSFER_MAX_BYTES };
	const struct tree_visitor visitor = { .enter = visit, .context = &collector };
	int status = tree_walk(dir_fd, name, &visitor, err);

	buffer_free(&collector.path);
	return status;
}

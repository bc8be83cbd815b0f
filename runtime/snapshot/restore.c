/* restore.c - from a snapshot to a directory. */
#include "snapshot/restore.h"

#include <fcntl.h>
#include <string.h>

#include "snapshot/reader.h"

struct restore {
	struct reader reader;
	struct guide guide, link_guide;
	struct stat top;
	bool must_chown;
	struct memos *memos;
	struct stamp page_stamp;

	/* Their times are set last, since adding to a directory moves its mtime. */
	struct arena arena;
	struct {
		struct dated {
			const struct place *place;
			struct timespec mtime;
		} * items;
		size_t count;
	} directories;
};

static int write_data(void *context, uint64_t offset, const char *data, size_t size,
                      struct error *err)
{
	for (ssize_t put; size; offset += (uint64_t)put, data += put, size -= (size_t)put) {
		put = pwrite(*(const int *)context, data, size, (off_t)offset);
		if (put < 0)
			return error_errno(err, "write");
	}
	return 0;
}

static int make_file(struct restore *restore, int dir_fd, struct error *err)
{
	const struct entry *entry = &restore->reader.entry;
	AUTO_CLOSE int fd =
		openat(dir_fd, entry->place.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, (off_t)entry->size) < 0)
		return error_errno(err, "create");
	return reader_data(&restore->reader, write_data, &fd, err);
}

static int make_directory(struct restore *restore, int dir_fd, const char *name, struct error *err)
{
	struct stat stat;

	*LIST_ADD(&restore->arena, &restore->directories) =
		(struct dated){ restore->reader.kept, restore->reader.entry.mtime };
	if (mkdirat(dir_fd, name, 0700) == 0)
		return 0;
	/* The top exists already, and so do the directories on the way to a mount. */
	if (errno == EEXIST && fstatat(dir_fd, name, &stat, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(stat.st_mode) && stat.st_dev == restore->top.st_dev)
		return 0;
	return error_errno(err, "create");
}

static int make_entry(struct restore *restore, int dir_fd, const char *name, struct error *err)
{
	const struct entry *entry = &restore->reader.entry;
	char target[PATH_MAX];

	if (entry->kind == ENTRY_FILE)
		return make_file(restore, dir_fd, err);
	if (entry->kind == ENTRY_DIRECTORY)
		return make_directory(restore, dir_fd, name, err);
	if (entry->kind == ENTRY_FIFO)
		return mkfifoat(dir_fd, name, 0600) < 0 ? error_errno(err, "create") : 0;
	*(char *)mempcpy(target, entry->data, entry->data_size) = '\0';
	return symlinkat(target, dir_fd, name) < 0 ? error_errno(err, "create") : 0;
}

static int make_hard_link(struct restore *restore, int dir_fd, const char *name, struct error *err)
{
	const struct place *target = restore->reader.target;
	int target_dir_fd = guide_go(&restore->link_guide, target->parent, err);

	if (target_dir_fd < 0)
		return -1;
	return linkat(target_dir_fd, target->name, dir_fd, name, 0) < 0 ? error_errno(err, "link")
	                                                                : 0;
}

static int set_mtime(int dir_fd, const char *name, struct timespec mtime, struct error *err)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, mtime };

	if (utimensat(dir_fd, name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "set its time");
	return 0;
}

/* A change of owner clears the set-id bits, so the mode comes after it. */
static int set_attributes(const struct restore *restore, int dir_fd, const char *name,
                          struct error *err)
{
	const struct entry *entry = &restore->reader.entry;

	if (restore->must_chown && fchownat(dir_fd, name, restore->top.st_uid, restore->top.st_gid,
	                                    AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "set its owner");
	if (entry->kind != ENTRY_SYMLINK && fchmodat(dir_fd, name, entry->mode, 0) < 0)
		return error_errno(err, "set its mode");
	return entry->kind == ENTRY_DIRECTORY ? 0 : set_mtime(dir_fd, name, entry->mtime, err);
}

static int remember(struct restore *restore, int dir_fd, const char *name, struct error *err)
{
	const struct reader *reader = &restore->reader;
	struct stat stat = { 0 };

	if (reader->entry.size && fstatat(dir_fd, name, &stat, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "stat");
	/* What another writer laid out otherwise is read again, and not remembered. */
	if (reader->entry.size > ENTRY_INLINE_MAX_BYTES && !reader->entry.data_size) {
		AUTO_STAMP struct stamp stamp = { 0 };
		stamp_add_file(&stamp, dir_fd, name, &stat);
		memos_note(restore->memos, &stamp, reader->chunks);
	}
	stamp_add_entry(&restore->page_stamp, &reader->entry, &stat);
	if (reader->ended_page)
		memos_note(restore->memos, &restore->page_stamp,
		           (struct digests){ reader->ended_page, 1 });
	return 0;
}

static int restore_entry(struct restore *restore, struct error *err)
{
	const struct entry *entry = &restore->reader.entry;
	const struct place *parent = entry->place.parent;
	const char *name = parent ? entry->place.name : ".";
	int dir_fd = parent ? guide_go(&restore->guide, parent, err) : restore->guide.top_fd;

	if (dir_fd < 0)
		return -1;
	if (entry->kind == ENTRY_HARD_LINK ? make_hard_link(restore, dir_fd, name, err) < 0
	                                   : make_entry(restore, dir_fd, name, err) < 0 ||
	                                             set_attributes(restore, dir_fd, name, err) < 0)
		return err->errnum == EEXIST
		               ? error_set(err, ERROR_INVALID,
		                           "a bind hides this saved file; bind elsewhere")
		               : -1;
	return remember(restore, dir_fd, name, err);
}

static int date_directories(struct restore *restore, struct error *err)
{
	for (size_t i = 0; i < restore->directories.count; i++) {
		const struct dated *directory = &restore->directories.items[i];
		int fd = guide_go(&restore->guide, directory->place, err);
		if (fd < 0 || set_mtime(fd, ".", directory->mtime, err) < 0)
			return place_blame(directory->place, err);
	}
	return 0;
}

static void restore_free(struct restore *restore)
{
	reader_close(&restore->reader);
	guide_close(&restore->guide);
	guide_close(&restore->link_guide);
	stamp_free(&restore->page_stamp);
	arena_free(&restore->arena);
}

int restore_workspace(int workspace_fd, struct object_store *vault, const struct digest *snapshot,
                      struct memos *memos, struct error *err)
{
	__attribute__((cleanup(restore_free))) struct restore restore = {
		.guide = { .top_fd = workspace_fd, .fd = -1 },
		.link_guide = { .top_fd = workspace_fd, .fd = -1 },
		.memos = memos,
	};
	int more;

	if (fstat(workspace_fd, &restore.top) < 0)
		return error_errno(err, "stat the workspace");
	restore.must_chown = restore.top.st_uid != geteuid();
	if (reader_open(vault, snapshot, &restore.reader, err) < 0)
		return -1;
	while ((more = reader_next(&restore.reader, err)) > 0)
		if (restore_entry(&restore, err) < 0)
			return place_blame(&restore.reader.entry.place, err);
	if (more < 0 || date_directories(&restore, err) < 0)
		return -1;
	memos_seal(memos, workspace_fd);
	return 0;
}

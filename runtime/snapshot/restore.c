/* restore.c - from a snapshot to a directory. */
#include "snapshot/restore.h"

#include <fcntl.h>
#include <string.h>

#include "files/tree_writer.h"
#include "snapshot/reader.h"

struct restore {
	struct reader reader;
	struct dir_cursor cursor, link_cursor;
	struct tree_writer writer;
	struct stat_cache *cache;
	struct stamp page_stamp;

	/* Their modes and times are set last, since adding to a directory moves its mtime. */
	struct arena arena;
	struct {
		struct dated {
			const struct place *place;
			mode_t mode;
			struct timespec mtime;
		} * items;
		size_t count;
	} directories;
};

static int fill_file(void *reader, int fd, struct error *err)
{
	return reader_data(reader, tree_write_at, &fd, err);
}

static int put_entry(struct restore *restore, int dir_fd, const char *name, struct error *err)
{
	const struct entry *entry = &restore->reader.entry;
	const struct place *linked = restore->reader.target;
	char target[PATH_MAX];
	struct tree_node node = { entry_file_type(entry->kind) | entry->mode,
		                  &entry->mtime,
		                  entry->size,
		                  .data = target,
		                  .fill = fill_file,
		                  .context = &restore->reader };

	if (entry->kind == ENTRY_SYMLINK)
		*(char *)mempcpy(target, entry->data, entry->data_size) = '\0';
	if (entry->kind == ENTRY_DIRECTORY)
		*LIST_ADD(&restore->arena, &restore->directories) =
			(struct dated){ restore->reader.kept, entry->mode, entry->mtime };
	if (entry->kind == ENTRY_HARD_LINK) {
		node.hard_link = linked->name;
		node.hard_link_dir_fd = dir_cursor_move(&restore->link_cursor, linked->parent, err);
		if (node.hard_link_dir_fd < 0)
			return -1;
	}
	return tree_writer_put(&restore->writer, dir_fd, name, &node, err);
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
		stat_cache_add(restore->cache, &stamp, reader->chunks);
	}
	stamp_add_entry(&restore->page_stamp, &reader->entry, &stat);
	if (reader->ended_page)
		stat_cache_add(restore->cache, &restore->page_stamp,
		               (struct digests){ reader->ended_page, 1 });
	return 0;
}

static int restore_entry(struct restore *restore, struct error *err)
{
	const struct entry *entry = &restore->reader.entry;
	const struct place *parent = entry->place.parent;
	const char *name = parent ? entry->place.name : ".";
	int dir_fd =
		parent ? dir_cursor_move(&restore->cursor, parent, err) : restore->cursor.top_fd;

	if (dir_fd < 0)
		return -1;
	if (put_entry(restore, dir_fd, name, err) < 0)
		return err->errnum == EEXIST
		               ? error_set(err, ERROR_INVALID,
		                           "a bind hides this saved file; bind elsewhere")
		               : -1;
	return remember(restore, dir_fd, name, err);
}

static int finish_directories(struct restore *restore, struct error *err)
{
	for (size_t i = 0; i < restore->directories.count; i++) {
		const struct dated *directory = &restore->directories.items[i];
		const struct tree_node node = { directory->mode, .mtime = &directory->mtime };
		int fd = dir_cursor_move(&restore->cursor, directory->place, err);

		if (fd >= 0 && tree_writer_finish_directory(&restore->writer, fd, &node) < 0)
			fd = error_errno(err, "set its mode and time");
		if (fd < 0)
			return place_blame(directory->place, err);
	}
	return 0;
}

static void restore_free(struct restore *restore)
{
	reader_close(&restore->reader);
	tree_writer_close(&restore->writer);
	dir_cursor_close(&restore->cursor);
	dir_cursor_close(&restore->link_cursor);
	stamp_free(&restore->page_stamp);
	arena_free(&restore->arena);
}

int restore_workspace(int workspace_fd, struct object_store *objects, const struct digest *snapshot,
                      struct stat_cache *cache, struct error *err)
{
	__attribute__((cleanup(restore_free))) struct restore restore = {
		.cursor = { .top_fd = workspace_fd, .fd = -1 },
		.link_cursor = { .top_fd = workspace_fd, .fd = -1 },
		.writer = { .top_fd = workspace_fd, .policy.replace = REPLACE_NOTHING },
		.cache = cache,
	};
	struct stat top;
	int more;

	if (fstat(workspace_fd, &top) < 0)
		return error_errno(err, "stat the workspace");
	restore.writer.policy.owner = top.st_uid != geteuid() ? &top : NULL;
	if (reader_open(objects, snapshot, &restore.reader, err) < 0)
		return -1;
	while ((more = reader_next(&restore.reader, err)) > 0)
		if (restore_entry(&restore, err) < 0)
			return place_blame(&restore.reader.entry.place, err);
	if (more < 0 || finish_directories(&restore, err) < 0)
		return -1;
	stat_cache_seal(cache, workspace_fd);
	return 0;
}

/* capture.c - from a directory to a snapshot.
 *
 * The walk only looks at entries. Small files are read when their page is complete, and only if
 * the page has changed. */
#include "snapshot/capture.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/script.h"
#include "base/tree.h"
#include "snapshot/writer.h"

enum { READ_BYTES = 256 << 10 };

struct seen {
	struct entry entry;
	struct stat stat;
};

struct capture {
	struct writer writer;
	const struct stat_cache *old_cache;
	struct stat_cache cache;
	struct dir_cursor cursor;
	dev_t device;
	uint64_t bytes;

	struct arena arena;
	char *block;                   /* of READ_BYTES */
	const struct place *directory; /* the last one entered */
	struct digest_map link_numbers;
	uint32_t linked_count;

	struct arena page_arena;
	struct stamp page_stamp;
	struct {
		struct seen *items;
		size_t count;
	} page;
};

static int read_range(struct capture *capture, int fd, off_t offset, off_t end, struct error *err)
{
	while (offset < end) {
		ssize_t got =
			pread(fd, capture->block, (size_t)MIN(end - offset, READ_BYTES), offset);
		if (got <= 0)
			return got ? error_errno(err, "read")
			           : error_set(err, ERROR_BUSY, "it shrank while it was read");
		if (writer_add_data(&capture->writer, (uint64_t)offset, capture->block, (size_t)got,
		                    err) < 0)
			return -1;
		offset += got;
	}
	return 0;
}

static int read_data(struct capture *capture, int fd, off_t size, struct error *err)
{
	for (off_t start, end = 0; end < size;) {
		start = lseek(fd, end, SEEK_DATA);
		if (start < 0 && errno == ENXIO)
			break;
		if (start < 0 || (end = lseek(fd, start, SEEK_HOLE)) == -1)
			return error_errno(err, "find its data");
		/* In the last page that a file can have, tmpfs gives an end that has wrapped
		 * around. */
		end = end < start ? size : MIN(end, size);
		if (read_range(capture, fd, start, end, err) < 0)
			return -1;
	}
	return 0;
}

static int read_file(struct capture *capture, int dir_fd, struct seen *file, struct stamp *stamp,
                     struct error *err)
{
	AUTO_CLOSE int fd = openat(dir_fd, file->entry.place.name,
	                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_CLOEXEC);
	struct stat stat;

	if (fd < 0 || fstat(fd, &stat) < 0)
		return error_errno(err, "open");
	if (stat.st_dev != file->stat.st_dev || stat.st_ino != file->stat.st_ino)
		return error_set(err, ERROR_BUSY, "it was replaced while it was read");
	stamp_check_writers(stamp, fd);
	if (read_data(capture, fd, file->stat.st_size, err) < 0)
		return -1;
	return writer_end_file(&capture->writer, &file->entry, err);
}

static struct digests last_digests(const struct buffer *list, size_t count)
{
	struct digests all = digests_in(list);

	return (struct digests){ count ? all.items + all.count - count : NULL, count };
}

static int add_large_file(struct capture *capture, int dir_fd, struct seen *file, struct error *err)
{
	struct buffer *list = &capture->writer.manifest.chunks;
	AUTO_STAMP struct stamp stamp = { 0 };
	struct digests chunks;

	stamp_add_file(&stamp, dir_fd, file->entry.place.name, &file->stat);
	if (stat_cache_find(capture->old_cache, &stamp, &capture->writer.objects->present,
	                    &chunks)) {
		buffer_add(list, chunks.items, chunks.count * DIGEST_SIZE);
		file->entry.number = (uint32_t)chunks.count;
	} else if (read_file(capture, dir_fd, file, &stamp, err) < 0) {
		return -1;
	}
	stat_cache_add(&capture->cache, &stamp, last_digests(list, file->entry.number));
	return 0;
}

static int write_page(struct capture *capture, struct error *err)
{
	for (size_t i = 0; i < capture->page.count; i++) {
		struct seen *seen = &capture->page.items[i];
		if (entry_is_small(&seen->entry)) {
			int dir_fd =
				dir_cursor_move(&capture->cursor, seen->entry.place.parent, err);
			if (dir_fd < 0 ||
			    read_file(capture, dir_fd, seen, &capture->page_stamp, err) < 0)
				return place_blame(&seen->entry.place, err);
		}
		entry_write(&capture->writer.page, &seen->entry);
	}
	return writer_end_page(&capture->writer, err);
}

static int end_page(struct capture *capture, struct error *err)
{
	struct buffer *list = &capture->writer.manifest.pages;
	struct digests known;

	if (capture->page.count == 0)
		return 0;
	if (stat_cache_find(capture->old_cache, &capture->page_stamp,
	                    &capture->writer.objects->present, &known))
		buffer_add(list, known.items, DIGEST_SIZE);
	else if (write_page(capture, err) < 0)
		return -1;
	stat_cache_add(&capture->cache, &capture->page_stamp, last_digests(list, 1));
	arena_free(&capture->page_arena);
	capture->page.count = 0;
	return 0;
}

/* Turns every name of a file but the first into a hard link. */
static void find_links(struct capture *capture, struct seen *seen)
{
	struct digest key = { 0 };

	memcpy(key.bytes, &seen->stat.st_ino, sizeof(seen->stat.st_ino));

	const uint32_t *number = digest_map_find(&capture->link_numbers, &key);
	if (number) {
		seen->entry = entry_hard_link(&seen->entry, *number);
		return;
	}
	seen->entry.linked = true;
	*(uint32_t *)digest_map_add(&capture->link_numbers, &key, sizeof(*number)) =
		capture->linked_count++;
}

static int describe(struct capture *capture, int dir_fd, struct seen *seen, struct error *err)
{
	struct entry *entry = &seen->entry;

	if (entry->kind == ENTRY_DIRECTORY)
		capture->directory = place_keep(&capture->arena, &entry->place);
	else if (seen->stat.st_nlink > 1)
		find_links(capture, seen);
	if (entry->kind != ENTRY_HARD_LINK)
		capture->bytes += (uint64_t)seen->stat.st_blocks * 512;

	if (entry->kind == ENTRY_SYMLINK) {
		ssize_t size = readlinkat(dir_fd, entry->place.name, capture->block, READ_BYTES);
		if (size < 0)
			return error_errno(err, "read the link");
		entry->data_size = (size_t)size;
		entry->data = arena_copy(&capture->page_arena, capture->block, entry->data_size);
	}
	if (entry->kind != ENTRY_FILE)
		return 0;
	entry->size = (uint64_t)seen->stat.st_size;
	return entry->size > ENTRY_INLINE_MAX_BYTES ? add_large_file(capture, dir_fd, seen, err)
	                                            : 0;
}

static int visit(void *context, const struct tree_entry *found, struct error *err)
{
	struct capture *capture = context;
	enum entry_kind kind = entry_kind_of(found->stat.st_mode);

	if (found->depth == 0)
		capture->device = found->stat.st_dev;
	if (!kind || found->stat.st_dev != capture->device ||
	    script_is_marked(found->name, &found->stat))
		return TREE_SKIP;
	while (capture->directory && capture->directory->depth >= found->depth)
		capture->directory = capture->directory->parent;

	struct seen *seen = LIST_ADD(&capture->page_arena, &capture->page);
	seen->stat = found->stat;
	seen->entry = (struct entry){
		.kind = kind,
		.place = { capture->directory, (uint32_t)found->depth,
		           found->depth ? arena_text(&capture->page_arena, found->name) : "" },
		.mode = found->stat.st_mode & ALLPERMS,
		.mtime = found->stat.st_mtim,
	};
	if (describe(capture, found->dir_fd, seen, err) < 0)
		return place_blame(&seen->entry.place, err);
	stamp_add_entry(&capture->page_stamp, &seen->entry, &seen->stat);

	int ends = writer_count(&capture->writer, &seen->entry, err);
	return ends > 0 ? end_page(capture, err) : ends;
}

static void capture_free(struct capture *capture)
{
	writer_free(&capture->writer);
	stat_cache_free(&capture->cache);
	dir_cursor_close(&capture->cursor);
	arena_free(&capture->arena);
	digest_map_free(&capture->link_numbers);
	arena_free(&capture->page_arena);
	stamp_free(&capture->page_stamp);
}

int capture_workspace(int workspace_fd, struct object_store *objects, struct stat_cache *cache,
                      struct revision *out, struct error *err)
{
	static char block[READ_BYTES];
	__attribute__((cleanup(capture_free))) struct capture capture = {
		.writer.objects = objects,
		.old_cache = cache,
		.cursor = { .top_fd = workspace_fd, .fd = -1 },
		.block = block,
	};
	const struct tree_visitor visitor = { .enter = visit, .context = &capture };

	if (tree_walk(workspace_fd, ".", &visitor, err) < 0 || end_page(&capture, err) < 0 ||
	    writer_finish(&capture.writer, out, err) < 0)
		return -1;
	out->bytes = capture.bytes;
	stat_cache_free(cache);
	*cache = capture.cache;
	capture.cache = (struct stat_cache){ 0 };
	stat_cache_seal(cache, workspace_fd);
	return 0;
}

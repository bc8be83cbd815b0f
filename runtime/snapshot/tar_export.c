/* tar_export.c - from a snapshot to a tar archive. */
#include "snapshot/tar_export.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>

#include "snapshot/reader.h"

/* libarchive is given a hole's bytes, and skips them unread: these pages are never touched. */
enum { ZEROS_BYTES = 64 << 20 };

struct export
{
	struct reader reader;
	struct archive *archive;
	struct archive_entry *header;
	struct buffer path, name;
	char *zeros;
	uint64_t position; /* in the file that is being written */
};

static int archive_failed(struct archive *archive, struct error *err)
{
	errno = archive_errno(archive);
	if (errno > 0)
		return error_errno(err, "write the archive");
	return error_set(err, ERROR_SYSTEM, "write the archive: %s", archive_error_string(archive));
}

static const char *name_of(struct export *export, const struct place *place)
{
	export->name.size = 0;
	buffer_format(&export->name, "./%s", place->parent ? place_path(place, &export->path) : "");
	return export->name.data;
}

static int map_data(void *context, uint64_t offset, const char *data, size_t size,
                    struct error *err)
{
	(void)data, (void)err;
	archive_entry_sparse_add_entry(context, (la_int64_t)offset, (la_int64_t)size);
	return 0;
}

static int write_bytes(struct export *export, const char *data, size_t size, struct error *err)
{
	export->position += size;
	if (archive_write_data(export->archive, data, size) < 0)
		return archive_failed(export->archive, err);
	return 0;
}

static int write_data(void *context, uint64_t offset, const char *data, size_t size,
                      struct error *err)
{
	struct export *export = context;

	while (export->position < offset)
		if (write_bytes(export, export->zeros,
		                (size_t)MIN(offset - export->position, ZEROS_BYTES), err) < 0)
			return -1;
	return write_bytes(export, data, size, err);
}

/* The map of a sparse file comes before its data, so the data is read once for that alone. */
static int describe_file(struct export *export, struct error *err)
{
	const struct entry *entry = &export->reader.entry;

	archive_entry_set_size(export->header, (la_int64_t)entry->size);
	if (reader_data(&export->reader, map_data, export->header, err) < 0)
		return -1;
	if (entry->size && !entry->data_size && !entry->number)
		archive_entry_sparse_add_entry(export->header, (la_int64_t)entry->size, 0);
	archive_entry_sparse_count(export->header); /* drops a map that has no hole */
	return 0;
}

static int describe(struct export *export, struct error *err)
{
	const struct entry *entry = &export->reader.entry;
	struct archive_entry *header = archive_entry_clear(export->header);
	mode_t mode =
		entry->kind == ENTRY_DIRECTORY ? entry->mode : entry->mode & ~(S_ISUID | S_ISGID);
	char target[PATH_MAX];

	archive_entry_copy_pathname(header, name_of(export, &entry->place));
	archive_entry_set_uid(header, getuid());
	archive_entry_set_gid(header, getgid());
	archive_entry_set_mtime(header, entry->mtime.tv_sec, entry->mtime.tv_nsec);
	archive_entry_set_mode(header, mode | entry_file_type(entry->kind));
	archive_entry_set_size(header, 0);
	if (entry->kind == ENTRY_HARD_LINK)
		archive_entry_copy_hardlink(header, name_of(export, export->reader.target));
	if (entry->kind == ENTRY_SYMLINK) {
		*(char *)mempcpy(target, entry->data, entry->data_size) = '\0';
		archive_entry_copy_symlink(header, target);
	}
	return entry->kind == ENTRY_FILE ? describe_file(export, err) : 0;
}

static int export_entry(struct export *export, struct error *err)
{
	if (describe(export, err) < 0)
		return -1;
	/* It warns of a name that is not UTF-8, and writes it as it is. */
	if (archive_write_header(export->archive, export->header) < ARCHIVE_WARN)
		return archive_failed(export->archive, err);
	export->position = 0;
	if (export->reader.entry.kind != ENTRY_FILE)
		return 0;
	if (reader_data(&export->reader, write_data, export, err) < 0)
		return -1;
	/* The map is written with the first byte, so a file that is all hole needs one too. */
	return export->position == 0 && export->reader.entry.size ? write_bytes(export, "", 1, err)
	                                                          : 0;
}

static void export_free(struct export *export)
{
	/* Unless it was closed, it must not get the end mark of a whole archive. */
	archive_write_fail(export->archive);
	archive_write_free(export->archive);
	archive_entry_free(export->header);
	reader_close(&export->reader);
	buffer_free(&export->path);
	buffer_free(&export->name);
	free(export->zeros);
}

int tar_export(struct object_store *objects, const struct digest *snapshot, int fd,
               struct error *err)
{
	__attribute__((cleanup(export_free))) struct export export = {
		.archive = archive_write_new(),
		.header = archive_entry_new(),
		.zeros = calloc(1, ZEROS_BYTES),
	};
	int more;

	if (!export.archive || !export.header || !export.zeros)
		abort();
	if (reader_open(objects, snapshot, &export.reader, err) < 0)
		return -1;
	if (archive_write_set_format_pax(export.archive) != ARCHIVE_OK ||
	    archive_write_open_fd(export.archive, fd) != ARCHIVE_OK)
		return archive_failed(export.archive, err);
	while ((more = reader_next(&export.reader, err)) > 0)
		if (export_entry(&export, err) < 0)
			return place_blame(&export.reader.entry.place, err);
	if (more == 0 && archive_write_close(export.archive) != ARCHIVE_OK)
		return archive_failed(export.archive, err);
	return more;
}

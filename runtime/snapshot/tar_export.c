/* tar_export.c - from a snapshot to a tar archive. */
#include "snapshot/tar_export.h"

#include "files/tar_writer.h"
#include "snapshot/reader.h"

static const char *name_of(struct arena *arena, const struct place *place)
{
	AUTO_BUFFER struct buffer path = { 0 };

	return arena_format(arena, "./%s", place->parent ? place_path(place, &path) : "");
}

static int read_content(void *reader, tar_sink *sink, void *sink_context, struct error *err)
{
	return reader_data(reader, sink, sink_context, err);
}

static int export_entry(struct reader *reader, struct tar_writer *writer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct entry *entry = &reader->entry;
	mode_t mode =
		entry->kind == ENTRY_DIRECTORY ? entry->mode : entry->mode & ~(S_ISUID | S_ISGID);
	struct tar_member member = { .path = name_of(&arena, &entry->place),
		                     .stat = { .st_mode = mode | entry_file_type(entry->kind),
		                               .st_uid = getuid(),
		                               .st_gid = getgid(),
		                               .st_size = (off_t)entry->size,
		                               .st_mtim = entry->mtime },
		                     .content = read_content,
		                     .context = reader };

	if (entry->kind == ENTRY_HARD_LINK)
		member.hard_link = name_of(&arena, reader->target);
	if (entry->kind == ENTRY_SYMLINK)
		member.symlink = arena_copy(&arena, entry->data, entry->data_size);
	return tar_writer_add(writer, &member, err);
}

int tar_export(struct object_store *objects, const struct digest *snapshot, int fd,
               struct error *err)
{
	__attribute__((cleanup(reader_close))) struct reader reader = { 0 };
	AUTO_TAR_WRITER struct tar_writer writer = { 0 };
	int more;

	if (reader_open(objects, snapshot, &reader, err) < 0 ||
	    tar_writer_open(fd, TAR_FORMAT_PAX, &writer, err) < 0)
		return -1;
	while ((more = reader_next(&reader, err)) > 0)
		if (export_entry(&reader, &writer, err) < 0)
			return place_blame(&reader.entry.place, err);
	return more < 0 ? -1 : tar_writer_finish(&writer, err);
}

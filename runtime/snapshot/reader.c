/* reader.c - the entries of a snapshot, checked. */
#include "snapshot/reader.h"

#include <string.h>

int reader_open(struct object_store *objects, const struct digest *snapshot, struct reader *out,
                struct error *err)
{
	out->objects = objects;
	return manifest_load(objects, snapshot, &out->manifest, err);
}

void reader_close(struct reader *reader)
{
	manifest_free(&reader->manifest);
	arena_free(&reader->arena);
	buffer_free(&reader->page);
	buffer_free(&reader->chunk);
}

/* The parent follows from the depth, and from the entry before, which is still reader->entry. */
static int find_parent(const struct reader *reader, struct place *place, struct error *err)
{
	const struct place *before = reader->kept ? reader->kept : &reader->entry.place;

	if ((reader->entries == 0) != (place->depth == 0))
		return format_damaged(err, "the top directory is not the first entry alone");
	if (place->depth == 0)
		return 0;
	if (place->depth > before->depth) {
		if (place->depth - 1 != before->depth || reader->entry.kind != ENTRY_DIRECTORY)
			return format_damaged(err, "an entry lies in no directory");
		place->parent = before;
		return 0;
	}
	while (before->depth > place->depth)
		before = before->parent;
	if (strcmp(before->name, place->name) >= 0)
		return format_damaged(err, "a name is repeated or out of order");
	place->parent = before->parent;
	return 0;
}

static int resolve_references(struct reader *reader, struct error *err)
{
	const struct entry *entry = &reader->entry;
	struct digests all = digests_in(&reader->manifest.chunks);

	reader->kept = reader->target = NULL;
	reader->chunks = (struct digests){ 0 };
	if (entry->kind == ENTRY_DIRECTORY || entry->linked)
		reader->kept = place_keep(&reader->arena, &entry->place);
	if (entry->linked)
		*LIST_ADD(&reader->arena, &reader->linked) = reader->kept;
	if (entry->kind == ENTRY_HARD_LINK) {
		if (entry->number >= reader->linked.count)
			return format_damaged(err, "a hard link refers to nothing");
		reader->target = reader->linked.items[entry->number];
	} else if (entry->number) {
		if (entry->number > all.count - reader->chunks_taken)
			return format_damaged(err, "a file has chunks that the manifest lacks");
		reader->chunks =
			(struct digests){ all.items + reader->chunks_taken, entry->number };
		reader->chunks_taken += entry->number;
	}
	return 0;
}

/* Returns whether there is another record. */
static int turn_page(struct reader *reader, struct error *err)
{
	struct digests pages = digests_in(&reader->manifest.pages);

	if (reader->cursor.left)
		return 1;
	if (reader->pages_read == pages.count)
		return reader->chunks_taken == digests_in(&reader->manifest.chunks).count
		               ? 0
		               : format_damaged(err, "the manifest has chunks of no file");
	if (object_store_get(reader->objects, &pages.items[reader->pages_read++], &reader->page,
	                     err) < 0)
		return -1;
	reader->cursor = (struct cursor){ .at = reader->page.data, .left = reader->page.size };
	return 1;
}

int reader_next(struct reader *reader, struct error *err)
{
	int more = turn_page(reader, err);
	struct entry entry;

	if (more <= 0)
		return more;
	if (reader->entries == SNAPSHOT_MAX_ENTRIES)
		return format_damaged(err, "there are more than %d entries", SNAPSHOT_MAX_ENTRIES);
	if (entry_read(&reader->cursor, reader->names[reader->entries % 2], &entry, err) < 0 ||
	    find_parent(reader, &entry.place, err) < 0)
		return -1;
	reader->entry = entry;
	reader->entries++;
	reader->ended_page =
		reader->cursor.left
			? NULL
			: &digests_in(&reader->manifest.pages).items[reader->pages_read - 1];
	return resolve_references(reader, err) < 0 ? -1 : 1;
}

int reader_data(struct reader *reader, reader_sink *sink, void *context, struct error *err)
{
	const struct entry *file = &reader->entry;
	struct cursor runs = { .at = file->data, .left = file->data_size };
	uint64_t end = 0;

	for (size_t next = 0; runs.left || next < reader->chunks.count;) {
		if (!runs.left) {
			if (object_store_get(reader->objects, &reader->chunks.items[next++],
			                     &reader->chunk, err) < 0)
				return -1;
			runs = (struct cursor){ .at = reader->chunk.data,
				                .left = reader->chunk.size };
		}
		uint64_t offset = cursor_number(&runs, 8), size = cursor_number(&runs, 4);
		const char *data = cursor_bytes(&runs, size);
		if (runs.broken || !size || offset < end || offset > file->size ||
		    size > file->size - offset)
			return format_damaged(err, "data lies outside its file");
		if (sink(context, offset, data, (size_t)size, err) < 0)
			return -1;
		end = offset + size;
	}
	return 0;
}

static int discard(void *context, uint64_t offset, const char *data, size_t size, struct error *err)
{
	(void)context, (void)offset, (void)data, (void)size, (void)err;
	return 0;
}

int reader_verify(struct object_store *objects, const struct digest *snapshot, struct error *err)
{
	AUTO_READER struct reader reader = { 0 };
	int more = reader_open(objects, snapshot, &reader, err) < 0 ? -1 : 1;

	while (more > 0 && (more = reader_next(&reader, err)) > 0)
		if (reader.entry.kind == ENTRY_FILE && reader_data(&reader, discard, NULL, err) < 0)
			return place_blame(&reader.entry.place, err);
	return more;
}

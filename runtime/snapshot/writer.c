/* writer.c - making a snapshot: where chunks and pages are cut. */
#include "snapshot/writer.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

enum {
	/* Chunks end at multiples of this in the file, so appending or writing in place changes
	   few. */
	WINDOW_BYTES = 1 << 20,
	CHUNK_MIN_BYTES = WINDOW_BYTES / 4, /* a sparse file's thin windows share a chunk */
	CHUNK_FULL_BYTES = WINDOW_BYTES + WINDOW_BYTES / 2,

	/* An entry weighs its content and this, which stands for the cost of visiting it. */
	ENTRY_WEIGHT = 512,
	PAGE_MIN_WEIGHT = 32 << 10,
	PAGE_MEAN_WEIGHT = 128 << 10,
	PAGE_MAX_WEIGHT = 1 << 20,
	PAGE_FULL_BYTES = 2 << 20,
};

static int store_object(struct writer *writer, struct buffer *bytes, struct buffer *names,
                        struct error *err)
{
	struct digest name;

	if (object_store_put(writer->objects, bytes, &name, err) < 0)
		return -1;
	buffer_add(names, &name, sizeof(name));
	bytes->size = 0;
	return 0;
}

static int end_chunk(struct writer *writer, struct error *err)
{
	writer->chunk_count++;
	return store_object(writer, &writer->runs, &writer->manifest.chunks, err);
}

static void extend_run(struct writer *writer, uint64_t offset, const char *data, size_t size)
{
	struct buffer *runs = &writer->runs;

	if (!runs->size || offset != writer->end) {
		format_add_number(runs, offset, 8);
		writer->run_length_at = runs->size;
		writer->run_start = offset;
		format_add_number(runs, 0, 4);
	}
	buffer_add(runs, data, size);
	writer->end = offset + size;

	uint32_t length = htole32((uint32_t)(writer->end - writer->run_start));
	memcpy(runs->data + writer->run_length_at, &length, sizeof(length));
}

int writer_add_data(struct writer *writer, uint64_t offset, const char *data, size_t size,
                    struct error *err)
{
	for (size_t step; size; offset += step, data += step, size -= step) {
		bool new_window = offset / WINDOW_BYTES != (writer->end - 1) / WINDOW_BYTES;
		size_t enough = new_window ? CHUNK_MIN_BYTES : CHUNK_FULL_BYTES;

		if (writer->runs.size >= enough && end_chunk(writer, err) < 0)
			return -1;
		step = MIN(size, WINDOW_BYTES - (size_t)(offset % WINDOW_BYTES));
		extend_run(writer, offset, data, step);
	}
	return 0;
}

int writer_end_file(struct writer *writer, struct entry *file, struct error *err)
{
	if (!entry_is_small(file) && writer->runs.size && end_chunk(writer, err) < 0)
		return -1;
	file->number = writer->chunk_count;
	file->data = writer->runs.data;
	file->data_size = writer->runs.size;
	writer->runs.size = writer->chunk_count = 0;
	return 0;
}

int writer_count(struct writer *writer, const struct entry *entry, struct error *err)
{
	uint64_t weight = ENTRY_WEIGHT + (entry_is_small(entry) ? entry->size : entry->data_size);
	struct digest hash = digest_of(entry->place.name, strlen(entry->place.name));
	struct cursor dice = { .at = (const char *)hash.bytes, .left = DIGEST_SIZE };

	if (++writer->entries > SNAPSHOT_MAX_ENTRIES)
		return error_set(err, ERROR_REFUSED, "a snapshot holds at most %d files",
		                 SNAPSHOT_MAX_ENTRIES);
	writer->weight += weight;
	if (writer->weight < PAGE_MIN_WEIGHT ||
	    (writer->weight < PAGE_MAX_WEIGHT &&
	     cursor_number(&dice, 4) % PAGE_MEAN_WEIGHT >= weight))
		return false;
	writer->weight = 0;
	return true;
}

int writer_end_page(struct writer *writer, struct error *err)
{
	return store_object(writer, &writer->page, &writer->manifest.pages, err);
}

int writer_add(struct writer *writer, const struct entry *entry, struct error *err)
{
	int ends = writer_count(writer, entry, err);

	if (ends < 0)
		return -1;
	entry_write(&writer->page, entry);
	/* An archive can give a small file so many holes that its record outgrows its weight. */
	return ends || writer->page.size >= PAGE_FULL_BYTES ? writer_end_page(writer, err) : 0;
}

int writer_finish(struct writer *writer, struct revision *out, struct error *err)
{
	if (writer->page.size && writer_end_page(writer, err) < 0)
		return -1;
	out->files = writer->entries - 1;
	return manifest_save(writer->objects, &writer->manifest, &out->snapshot, err);
}

void writer_free(struct writer *writer)
{
	manifest_free(&writer->manifest);
	buffer_free(&writer->page);
	buffer_free(&writer->runs);
}

/* reader.h - the entries of a snapshot, one by one.
 *
 * A snapshot is not trusted. What this hands out is a tree: every name is a single component below
 * a directory of the same snapshot, none comes twice, and all data lies within its file. */
#pragma once

#include "snapshot/entry.h"
#include "snapshot/manifest.h"

#define AUTO_READER __attribute__((cleanup(reader_close)))

/* Starts zeroed, which reads as a snapshot with no entries at all. */
struct reader {
	/* About the entry that reader_next has just read. */
	struct entry entry;
	const struct place *kept; /* its place until reader_close, if it is a directory or linked */
	const struct place *target; /* ENTRY_HARD_LINK */
	struct digests chunks;
	const struct digest *ended_page; /* if it was the last of a page */

	struct object_store *objects;
	struct manifest manifest;
	struct arena arena;
	struct buffer page, chunk;
	struct cursor cursor;
	size_t pages_read, chunks_taken, entries;
	char names[2][NAME_MAX + 1];
	struct {
		const struct place **items;
		size_t count;
	} linked;
};

typedef int reader_sink(void *context, uint64_t offset, const char *data, size_t size,
                        struct error *err);

int reader_open(struct object_store *objects, const struct digest *snapshot, struct reader *out,
                struct error *err);
void reader_close(struct reader *reader);

/* Returns 1, or 0 after the last entry. */
int reader_next(struct reader *reader, struct error *err);

/* Gives `sink` the data of the present file, at rising offsets. May be called again. */
int reader_data(struct reader *reader, reader_sink *sink, void *context, struct error *err);

/* Reads all of a snapshot, to see that it is whole. */
int reader_verify(struct object_store *objects, const struct digest *snapshot, struct error *err);

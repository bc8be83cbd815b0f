/* writer.h - making a snapshot from entries, which come in depth-first byte order. */
#pragma once

#include "snapshot/entry.h"
#include "snapshot/head.h"
#include "snapshot/manifest.h"

#define AUTO_WRITER __attribute__((cleanup(writer_free)))

/* Start from { .objects = OBJECT_STORE }. */
struct writer {
	struct object_store *objects;
	struct manifest manifest;
	struct buffer page;
	uint64_t weight; /* of the page so far */
	uint64_t entries;

	struct buffer runs;      /* of the file that is being written */
	size_t run_length_at;    /* where in `runs` the length of the last one stands */
	uint64_t run_start, end; /* in the file */
	uint32_t chunk_count;
};

/* A file's data, at rising offsets. What is left out is a hole. */
int writer_add_data(struct writer *writer, uint64_t offset, const char *data, size_t size,
                    struct error *err);

/* Gives the file what was added since the last one. Its data lasts until more is added. */
int writer_end_file(struct writer *writer, struct entry *file, struct error *err);

/* Counts an entry, whose content need not be known yet. Returns whether its page ends with it.
 * That depends only on the entries nearby, so a change leaves the other pages as they were. */
int writer_count(struct writer *writer, const struct entry *entry, struct error *err);

/* Stores the records that entry_write has added to `page`. */
int writer_end_page(struct writer *writer, struct error *err);

/* Counts and writes an entry, and ends the page if it is time. */
int writer_add(struct writer *writer, const struct entry *entry, struct error *err);

/* Sets the revision's snapshot and its number of files. */
int writer_finish(struct writer *writer, struct revision *out, struct error *err);
void writer_free(struct writer *writer);

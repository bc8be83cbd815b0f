/* tar_reader.h - reading an untrusted tar archive, plain or compressed with gzip, bzip2, xz, zstd
 * or lz4.
 *
 * libarchive runs in a confined child, which has no capabilities and can open nothing. It sends
 * simple records through a pipe, and they are checked again here. Callers link libarchive,
 * libseccomp and libcap; the minimal build has no tar reader. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/confine.h"
#include "files/tree_writer.h"

#define AUTO_TAR_READER __attribute__((cleanup(tar_reader_close)))

/* Starts zeroed. */
struct tar_reader {
	/* The present entry. The path is as the archive has it. The node may be a device, and is
	 * otherwise ready for tree_writer_add, which then reads the content. */
	const char *path;
	struct tree_node node;
	/* Known after the last entry. Without it, the archive may have been cut between two files.
	 */
	bool has_end_mark;

	struct confined_child child;
	int pipe_fd;
	FILE *records; /* reads pipe_fd, and refers to this struct */
	struct buffer names, block;
	struct timespec mtime;
	uint64_t data_end;
	bool in_content;
};

/* Takes a file's data at rising offsets. What is left out is a hole. */
typedef int tar_sink(void *context, uint64_t offset, const char *data, size_t size,
                     struct error *err);

/* Reads from the current position of `fd`, which may be a pipe. */
int tar_reader_open(int fd, struct tar_reader *out, struct error *err);
void tar_reader_close(struct tar_reader *reader);

/* Returns 1, or 0 after the last entry. Input that is no tar at all fails with errnum EILSEQ. */
int tar_reader_next(struct tar_reader *reader, struct error *err);
int tar_reader_content(struct tar_reader *reader, tar_sink *sink, void *context, struct error *err);

/* Gives `sink` the whole input without its compression, and does not parse that as a tar. */
int tar_decompress(int fd, tar_sink *sink, void *context, struct error *err);

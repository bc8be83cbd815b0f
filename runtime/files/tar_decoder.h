/* tar_decoder.h - the confined half of the tar reader, and the records that it sends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { TAR_RECORD_MAX_BYTES = 1 << 20 };

/* Each entry is followed by its TAR_DATA records and a TAR_ENTRY_END. */
enum tar_record_type { TAR_ENTRY, TAR_HARD_LINK, TAR_DATA, TAR_ENTRY_END, TAR_END, TAR_END_MARK };

struct tar_record {
	uint32_t type;
	uint32_t body_size; /* what follows: data, or a path, a NUL and a link's target */
	uint64_t number;    /* an entry's size, or the offset of data */
	int64_t mtime_s;
	uint32_t mtime_ns, mode;
};

struct tar_decoder {
	int in_fd, out_fd;
	bool raw; /* the decompressed input is the content of a single entry */
};

/* A confined_task, whose context is a struct tar_decoder. */
int tar_decode(void *context, int channel, struct error *err);

/* transfer.h - files that enter and leave a workspace through memory.
 *
 * Whoever filled the directory is untrusted: no link is followed, and sizes and counts are
 * bounded. */
#pragma once

#include <time.h>

#include "engine/run.h"
#include "files/merge.h"

enum { TRANSFER_MAX_FILES = 10000, TRANSFER_MAX_BYTES = 32 << 20, TRANSFER_MAX_PATH = 4095 };

enum file_entry_type {
	FILE_ENTRY_FILE,
	FILE_ENTRY_DIRECTORY,
	FILE_ENTRY_LINK,
	FILE_ENTRY_OTHER,
	FILE_ENTRY_TYPE_COUNT
};

/* One entry of a directory tree, with its content. */
struct file_entry {
	const char *path; /* as transfer_path gives it */
	enum file_entry_type type;
	bool executable;
	uint64_t size;
	const char *data;    /* a file's bytes or a link's target; NULL where they were not read */
	const char *omitted; /* why they could not be, or NULL */
};

struct file_entries {
	struct file_entry *items;
	size_t count;
};

struct transfer {
	struct arena *arena;
	struct file_entries in;

	/* Each is a path, with all below it, or a pattern whose * also matches /. */
	struct strings wanted;
	bool only_changed; /* files that were written during the run */
	bool only_names;
	dev_t only_device;  /* if not 0, directories on another are not entered */
	uint32_t max_depth; /* 1 is the top of the workspace alone; 0 is any */

	struct file_entries out; /* in byte order */
	bool truncated;          /* more than TRANSFER_MAX_FILES matched */
	struct timespec began;
};

/* `text` as a path below the workspace with no . or .. in it, or "." for the workspace itself. */
int transfer_path(struct arena *arena, const char *text, const char **out, struct error *err);

/* Has `run` put transfer->in into the workspace first, and collect what is wanted afterwards. */
void transfer_attach(struct transfer *transfer, struct run *run);

/* Makes missing directories, and replaces each file whole or not at all. What it creates belongs
 * to the owner of `dir_fd`. `merge` is for a directory of the host, where the umask applies too,
 * and NULL for a workspace. */
int transfer_put(int dir_fd, const struct file_entries *files, struct merge *merge,
                 struct error *err);
void transfer_add_original(struct merge *merge, const struct file_entry *file);

/* Adds to transfer->out the entry `name` and all below it that is wanted, with `path` standing for
 * `name` in the paths. */
int transfer_collect(int dir_fd, const char *name, const char *path, struct transfer *transfer,
                     struct error *err);

/* baseline.h - what the host had at each changed path when the sandbox changed it.
 *
 * Reading the whole project beforehand would cost too much. So a path gets its baseline after the
 * run that changed it: the host's file as it is then, unless that has changed since the run began.
 * Only git's indexes are read beforehand, since the baseline of each is a digest of what it stages.
 *
 * The file is "tuckbox-baseline 1" and then pairs of a path and a value, each ended by a NUL. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "files/string_map.h"

#define AUTO_BASELINE __attribute__((cleanup(baseline_free)))

/* Set the first field and zero the rest. */
struct baseline {
	struct timespec last_start;
	struct string_map values;
	struct buffer stored, next;
};

int baseline_load(struct baseline *baseline, const char *path, struct error *err);

/* Before a run: records in `file` what the indexes at `paths` below top_fd have staged. */
int baseline_save_indexes(const char *file, int top_fd, const struct strings *paths,
                          struct error *err);

/* Call it before baseline_load, whose values are older and win. */
void baseline_load_indexes(struct baseline *baseline, const char *file);

/* Writes what was noted since the load, if that differs. */
int baseline_save(const struct baseline *baseline, const char *path, struct error *err);
void baseline_free(struct baseline *baseline);

/* `host` has st_mode 0 where the host has no file. */

/* Notes a changed path. Returns whether the host has changed it too. `staged` is the digest of the
 * host's file if that is a git index, and else empty. */
bool baseline_note_change(struct baseline *baseline, const char *path, const struct stat *host,
                          const char *staged);

/* Makes the change of `path`, which is still to be noted, a conflict for good. */
void baseline_set_conflict(struct baseline *baseline, const char *path);

/* Like baseline_note_change, for a deletion. Note a directory before its content. */
bool baseline_note_deletion(struct baseline *baseline, const char *path, const struct stat *host,
                            const char *staged);

/* Whether the index at `path` had this digest before the sandbox changed it. */
bool baseline_had_staged(const struct baseline *baseline, const char *path, const char *staged);

/* Notes a path whose copy in the upper layer is the same as the host's file. */
void baseline_note_copy(struct baseline *baseline, const char *path, const struct stat *host,
                        const struct stat *upper);

/* Whether such a copy is still untouched, and if so whether the host's file has moved on. */
enum copy_state { COPY_NONE, COPY_CURRENT, COPY_OUTDATED };
enum copy_state baseline_find_copy(const struct baseline *baseline, const char *path,
                                   const struct stat *host, const struct stat *upper);

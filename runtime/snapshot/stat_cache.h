/* stat_cache.h - which objects a workspace's files gave last time, so that they need not be read
 * again.
 *
 * A stamp stands for the state of some files: it differs once any of them may have changed.
 * Three things make that true.
 *  - A program can set mtime but not ctime, so ctime is part of it.
 *  - A write through a mapping on tmpfs moves neither, but mmap(2) moves atime if the mount is
 *    strictatime, so that is part of it too. A file that is open for writing is never cached.
 *    Reading moves atime too, so a large file has an inotify watch instead of being rehashed.
 *    O_NOATIME defeats that, so the cache is dropped if the sandbox may have used it.
 *  - A file can change twice within one tick of the clock, so a stamp counts only if its times are
 *    older than the tick in which the program was resumed. */
#pragma once

#include <sys/stat.h>

#include "snapshot/digest.h"
#include "snapshot/entry.h"

#define AUTO_STAMP __attribute__((cleanup(stamp_free)))
#define AUTO_STAT_CACHE __attribute__((cleanup(stat_cache_free)))

/* Both start zeroed. */
struct stamp {
	struct buffer bytes;
	struct timespec newest;
	bool unsteady; /* a file of it can change without a trace */
};

struct stat_cache {
	struct digest_map map;
	struct timespec sealed;
};

/* The stamp of a large file, which stands for its chunks. */
void stamp_add_file(struct stamp *stamp, int dir_fd, const char *name, const struct stat *stat);

/* Marks the stamp unsteady if anyone has this file open, or mapped, for writing. */
void stamp_check_writers(struct stamp *stamp, int fd);

/* Extends the stamp of a page. `stat` is needed only for a small file. */
void stamp_add_entry(struct stamp *stamp, const struct entry *entry, const struct stat *stat);
void stamp_free(struct stamp *stamp);

/* Finds the objects of a stamp, provided that all of them are `present`. */
bool stat_cache_find(const struct stat_cache *cache, const struct stamp *stamp,
                     const struct digest_map *present, struct digests *out);

/* Leaves the stamp empty. */
void stat_cache_add(struct stat_cache *cache, struct stamp *stamp, struct digests objects);

/* Call it before the program runs again. Until then nothing is found. */
void stat_cache_seal(struct stat_cache *cache, int workspace_fd);
void stat_cache_free(struct stat_cache *cache);

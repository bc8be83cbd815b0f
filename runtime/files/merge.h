/* merge.h - writing a program's files into a host directory that may have changed meanwhile.
 *
 * A file that was copied from this very directory is written back only if the program changed it.
 * It keeps the host's mode unless the program changed that.
 * Where the host's file was changed or deleted during the run, it stays so: the program's is put
 * beside it as NAME.tuckbox-conflict, with a notice.
 *
 * Paths are relative to the directory. A regular file's content is read from `fd`, or from
 * node->data if that is -1. */
#pragma once

#include <time.h>

#include "contract/notice.h"
#include "files/string_map.h"
#include "files/tree_writer.h"

#define AUTO_MERGE __attribute__((cleanup(merge_free)))

struct merge {
	struct timespec began;
	struct notices *notices;
	struct string_map originals; /* by path: fingerprints of what was copied in */
	struct string_map unlinked;  /* the host's inodes whose ctime this merge has moved */
	struct string_map
		directories; /* by path: the names of those that the host removed or replaced */
};

/* Call it before anything is copied in. */
struct merge merge_start(struct notices *notices);
void merge_free(struct merge *merge);

/* Records the sandbox's copy of `path`, as it is before the program runs. */
void merge_add_original(struct merge *merge, const char *path, const struct tree_node *node,
                        int fd);
bool merge_is_untouched(const struct merge *merge, const char *path, const struct tree_node *node,
                        int fd);

/* Takes the place of tree_writer_put, for anything but a directory. The writer must be atomic. */
int merge_put(struct merge *merge, struct tree_writer *writer, int dir_fd, const char *path,
              const struct tree_node *node, int fd, struct error *err);

/* Returns the name in dir_fd under which to write the directory `path`. Leaving it removes it
 * again if the host had removed it, and the program changed nothing in it. */
const char *merge_enter_directory(struct merge *merge, int dir_fd, const char *path);
void merge_leave_directory(struct merge *merge, int dir_fd, const char *path);

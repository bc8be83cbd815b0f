/* node.h - the files, directories, symbolic links and FIFOs of a volume.
 *
 * Of devices there are only whiteouts, by which a layer deletes a name of those below. Sockets do
 * not exist here, and neither do the setuid and setgid bits. */
#pragma once

#include <limits.h>

#include "squash/volume.h"

struct node {
	mode_t mode;
	uint32_t number, links, mtime; /* the number is from 1 to the superblock's count */
	uint64_t size;
	struct cursor rest; /* a file's block sizes, a link's target or a directory's index */
	union {
		uint32_t device; /* 0 for a whiteout */
		struct {
			uint64_t start;
			uint32_t fragment, fragment_offset;
		} file;
		struct {
			struct cursor listing;
			uint32_t parent, index_count;
		} directory;
	};
};

/* `reference` comes from a directory entry. */
int node_get(struct volume *volume, uint64_t reference, struct node *out, struct error *err);
int node_get_root(struct volume *volume, struct node *out, struct error *err);
int node_read_link(struct volume *volume, const struct node *link, char out[PATH_MAX],
                   struct error *err);

/* How far the last read got in a file's list of blocks, so that the next need not start over.
 * Starts zeroed, and may go from one file to another. */
struct bookmark {
	struct cursor list, at;
	uint64_t index, position;
};

/* The range lies within the file. */
int node_read(struct volume *volume, const struct node *file, struct bookmark *mark,
              uint64_t offset, char *out, size_t size, struct error *err);

/* Gives the whole content to `sink`, in order. */
typedef int node_sink(void *context, uint64_t offset, const char *data, size_t size,
                      struct error *err);
int node_read_all(struct volume *volume, const struct node *file, node_sink *sink, void *context,
                  struct error *err);

/* Where a fragment, a block that holds the ends of several files, is stored; in host byte order. */
int node_find_fragment(struct volume *volume, uint32_t number, struct squashfs_fragment_entry *out,
                       struct error *err);

/* layer.h - applying an untrusted layer to a tree that may hold earlier ones, as Docker does.
 *
 * Paths resolve as they will in the sandbox, with the tree as the root. Whiteouts remove what
 * earlier layers made. Devices are left out, since every sandbox gets a fresh /dev. */
#pragma once

#include "files/string_map.h"
#include "files/tree_writer.h"
#include "image/archive/budget.h"

#define AUTO_LAYER __attribute__((cleanup(layer_close)))

/* No layer can set this bit on a regular file. See repack.h. */
#define LAYER_PLACEHOLDER S_ISVTX

struct layer_target {
	int root_fd;
	struct unpack_budget *budget;
	uint64_t newest_s; /* raised to the time of each file that is not in the future */
	bool placeholders; /* regular files get LAYER_PLACEHOLDER */
};

struct layer {
	struct layer_target *target;
	struct tree_writer writer;
	struct string_map own;     /* the entries that this layer made or went through */
	struct string_map devices; /* the paths of those that it left out */
};

void layer_open(struct layer_target *target, struct layer *out);
int layer_add(struct layer *layer, const char *path, const struct tree_node *node,
              struct error *err);
void layer_close(struct layer *layer);

/* Applies a whole tar file, from the current position of `fd`. */
int layer_unpack(struct layer_target *target, int fd, struct error *err);

/* Applies the content of a directory, without what is mounted below it. */
int layer_copy(struct layer_target *target, int dir_fd, struct error *err);

/* layer_store.h - adding, listing and removing the layers that engine/package_layer.h describes. */
#pragma once

#include <stdint.h>

#include "engine/package_layer.h"
#include "package/installer.h"

struct stored_layer {
	const char *key, *dir, *image_digest;
	struct package_layer record;     /* zeroed if it is unreadable */
	struct strings asked, installed; /* the second as "NAME VERSION" */
	uint64_t size_bytes; /* of its topmost file, and of the others that top no layer */
	int64_t used_s;
};

struct stored_layers {
	struct stored_layer *items;
	size_t count;
};

/* Packs the directory `tree`, and makes the layer appear whole or not at all. `installed` has a
 * line for each package, and `below` is the files of the layer that it adds to, if any. */
int layer_store_add(const struct paths *paths, const struct package_order *order,
                    const struct installer *installer, const char *tree,
                    const struct strings *below, const char *installed, struct error *err);

/* The most recently used first. */
struct stored_layers layer_store_list(struct arena *arena, const struct paths *paths);

/* The largest layer that has some of the order's specs and no others, and has room for one more
 * file. NULL if there is none. */
const struct stored_layer *layer_store_find_smaller(struct arena *arena, const struct paths *paths,
                                                    const struct package_order *order);

/* A run that uses the layer is not disturbed. */
int layer_store_remove(const struct stored_layer *layer, struct error *err);

/* Removes the least recently used layers until the rest fit, but none that a run may be about to
 * mount. */
int layer_store_trim(const struct paths *paths, uint64_t max_bytes, struct error *err);

/* Removes what installations that were killed have left. */
int layer_store_sweep(const struct paths *paths, struct error *err);

/* Returns an empty private directory to make the layer `key` in, and a descriptor that holds it.
 * While another process has it, this says so on stderr and waits. */
int layer_store_claim(struct arena *arena, const struct paths *paths, const char *key,
                      const char **dir, struct error *err);

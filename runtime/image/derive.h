/* derive.h - a new image from an image, changes to its files, and a new configuration.
 *
 * This is the last step of `docker commit` and of a Dockerfile's build. Other programs reach it as
 * `tuckbox image derive`. The minimal build refuses it. */
#pragma once

#include "image/job.h"

struct derivation {
	const struct image *base; /* NULL for an empty root */

	/* Paths of the changes, the lowest first. Each is a tar, compressed or not, with the
	 * whiteouts of a container image's layer, or a directory or a squashfs with those of an
	 * overlay, as sandbox/changes.h makes them. */
	struct strings layers;

	/* The whole description, usually the base's with changes. The digest, the size and the
	 * ancestors are ignored. Without a time of creation it gets the present. */
	struct image description;

	/* Normalised. With none, the image is called CATALOG_UNTAGGED and a part of its digest. */
	struct strings names;
};

/* The image is flattened into one file, so it needs neither its base nor the layers afterwards.
 * A failure leaves the names as they were. The image is the last item of job->made. */
int derive_image(struct job *job, const struct derivation *derivation, struct error *err);

/* Applies one of those layers to a tree. */
struct layer_target;
int derive_apply_layer(struct layer_target *target, const char *path, struct error *err);

/* job.h - one build, pull or import, and the last steps that they share. */
#pragma once

#include "catalog/architecture.h"
#include "catalog/catalog.h"

struct job {
	struct arena *arena;
	const struct paths *paths;
	const char *dir; /* scratch space in the store */
	const struct architecture *arch;
	const char *variant; /* of the architecture, as in arm/v6; NULL for its usual one */
	uint64_t max_bytes;  /* that an archive may unpack to; 0 for the usual rule */
	bool slim;           /* for the smallest image, at the cost of a slower build */
	bool takes_untagged; /* a saved image that has no name is stored without one */
	unsigned path_count;
	struct images made; /* one item for each name given out */
};

/* A path in the scratch space that is not in use, with `purpose` in its name. */
const char *job_path(struct job *job, const char *purpose);

/* The same, made as a directory. NULL on failure. */
const char *job_directory(struct job *job, const char *purpose, struct error *err);

/* The same again, and open. */
int job_open_directory(struct job *job, const char *purpose, const char **path, struct error *err);

/* Refuses an image for `arch`, in any spelling, unless that is the job's. NULL is anyone's. */
int job_check_architecture(const struct job *job, const char *arch, struct error *err);

/* Stores a sound squashfs file from the scratch space. See image_store_add. With no `names` it is
 * stored as untagged. */
int job_store_file(struct job *job, const char *path, const char *digest,
                   const struct strings *names, const char *layers_dir, struct error *err);

/* Puts `description` in the tree at `root`, packs that into `file`, and removes the tree. */
int job_pack_tree(const struct job *job, const char *root, const struct image *description,
                  const char *file, struct error *err);

/* As job_store_file, for a file whose digest is not known yet. */
int job_store_packed(struct job *job, const char *file, const struct strings *names,
                     struct error *err);

/* Both of those. */
int job_store_tree(struct job *job, const char *root, const struct image *description,
                   const struct strings *names, struct error *err);

/* stage.h - a stage of a build: a base image, the layers of its steps so far, and a configuration.
 *
 * A step that changes files works in a sandbox of its own, and its changes become a small squashfs
 * layer. Only the finished image is flattened. */
#pragma once

#include "base/sha256.h"
#include "docker/build/build.h"
#include "docker/build/sources.h"
#include "docker/instruction.h"
#include "image/job.h"
#include "sandbox/instance.h"

struct builder {
	struct store *store;
	struct arena *arena;
	const struct build_request *request;
	const char *net; /* as --net takes it */
	struct job job;
	struct source_tree context;
	const char *empty_layer; /* made when FROM scratch first needs it */
};

struct stage {
	const struct image *base; /* NULL for scratch */
	struct strings layers;    /* the lowest first, without the base */
	struct sha256_hex state;  /* equal only where the files are */
	struct image image;
	struct instruction_target config; /* of `image` */
};

/* Shows a line of progress. Fails once nobody reads it. */
int builder_say(const struct builder *builder, struct error *err, const char *fmt, ...)
	PRINTF_LIKE(3);

/* A step's key in the cache is a hash of the state, and of all else that decides its result. */
struct sha256 stage_key(const struct stage *stage, const char *keyword);
void stage_key_add(struct sha256 *key, const char *text);
void stage_key_add_list(struct sha256 *key, const struct strings *texts);

/* Returns 1 if the cache had the step, which is then done. */
int stage_reuse(struct builder *builder, struct stage *stage, const struct sha256_hex *key,
                struct error *err);

/* A request for a sandbox with the stage's files as its writable root, and no network. */
int stage_request(struct builder *builder, struct stage *stage, struct request *out,
                  struct error *err);

/* Opens the stage's files without those that tuckbox generates. */
int stage_open_files(struct builder *builder, struct stage *stage, struct plan *plan,
                     struct sandbox *out, struct error *err);

/* Puts what was changed in `sandbox` on top of the stage, and in the cache. */
int stage_commit(struct builder *builder, struct stage *stage, const struct sha256_hex *key,
                 const struct plan *plan, const struct sandbox *sandbox, struct error *err);

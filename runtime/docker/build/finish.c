/* finish.c - flattening the last stage, unless an earlier build has made the same image. */
#include "docker/build/finish.h"

#include <string.h>

#include "base/file.h"
#include "image/derive.h"
#include "image/step_cache.h"
#include "image/store.h"

static bool has_name(struct job *job, const char *digest)
{
	struct images known = { 0 };

	catalog_list(job->arena, job->paths, &known, &(struct error){ 0 });
	for (size_t i = 0; i < known.count; i++)
		if (strcmp(known.items[i].digest ?: "", digest) == 0)
			return true;
	return false;
}

/* The cache has only the digest, and the image may have been removed since. */
static const char *find_earlier(struct job *job, const struct sha256_hex *key)
{
	const char *file = job_path(job, "digest");
	AUTO_BUFFER struct buffer digest = { 0 };
	struct error ignored;
	struct image image;

	if (!step_cache_get(job->paths, key, file) ||
	    file_read(AT_FDCWD, file, SHA256_HEX_SIZE, &digest, &ignored) < 0 ||
	    catalog_find(job->arena, job->paths, digest.data, &image, &ignored) < 0 ||
	    catalog_pin(job->paths, &image, job->dir, &ignored) < 0)
		return NULL;
	return image.digest;
}

static int name_earlier(struct job *job, const char *digest, const struct strings *names,
                        struct error *err)
{
	const char *untagged = arena_format(job->arena, CATALOG_UNTAGGED "%.12s", digest);
	const struct strings no_name = { &untagged, 1 };
	struct image image;

	if (!names->count && !has_name(job, digest))
		names = &no_name;
	for (size_t i = 0; i < names->count; i++)
		if (image_store_tag(job->arena, job->paths, digest, names->items[i], &image, err) <
		    0)
			return -1;
	return 0;
}

const char *finish_image(struct builder *builder, const struct stage *stage,
                         const struct strings *names, struct error *err)
{
	const struct derivation derivation = { stage->base, stage->layers, stage->image, *names };
	struct job *job = &builder->job;
	struct sha256 hash = stage_key(stage, "image");
	AUTO_BUFFER struct buffer description = { 0 };

	metadata_format(&stage->image, &description);
	stage_key_add(&hash, description.data);

	const struct sha256_hex key = sha256_finish(&hash);
	const char *digest = builder->request->no_cache ? NULL : find_earlier(job, &key);
	if (digest)
		return name_earlier(job, digest, names, err) < 0 ? NULL : digest;
	if (builder_say(builder, err, "Packing the image") < 0 ||
	    derive_image(job, &derivation, err) < 0)
		return NULL;
	digest = job->made.items[job->made.count - 1].digest;

	/* The names have moved, so the build has succeeded even if the cache cannot be written. */
	const char *file = job_path(job, "digest");
	if (file_replace(file, digest, SHA256_HEX_SIZE, err) == 0)
		step_cache_put(job->paths, &key, file, err);
	return digest;
}

/* saved.c - finding the images in what `docker save` wrote. */
#include <fcntl.h>
#include <string.h>

#include "base/sha256.h"
#include "catalog/reference.h"
#include "image/archive/container.h"

/* A configuration is at HEX.json, sha256:HEX or blobs/sha256/HEX, where a layer may be too. */
static const char *digest_in(struct arena *arena, const char *path)
{
	const char *file = basename(path);
	const char *start = strncmp(file, "sha256:", 7) == 0 ? file + 7 : file;
	const char *hex = arena_copy(arena, start, strcspn(start, "."));

	return sha256_is_hex(hex) ? hex : NULL;
}

static int fail_malformed(struct error *err)
{
	return error_set(err, ERROR_INVALID,
	                 "its manifest.json is malformed; save the image again");
}

static int add_names(struct arena *arena, const json_t *tags, struct strings *names,
                     struct error *err)
{
	for (size_t i = 0; i < json_array_size(tags); i++) {
		const char *tag = json_string_value(json_array_get(tags, i));
		const char *name = tag ? reference_normalise(arena, tag, err) : NULL;

		if (!name)
			return tag ? -1 : fail_malformed(err);
		strings_add(arena, names, name);
	}
	return 0;
}

static int add_image(struct arena *arena, const json_t *entry, struct container *out,
                     struct error *err)
{
	const char *config = json_string_value(json_object_get(entry, "Config"));
	const json_t *layers = json_object_get(entry, "Layers");

	if (!config)
		return fail_malformed(err);
	out->config =
		(struct container_blob){ arena_text(arena, config), digest_in(arena, config) };
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const char *path = json_string_value(json_array_get(layers, i));
		if (!path)
			return fail_malformed(err);
		*LIST_ADD(arena, &out->layers) = (struct container_blob){
			arena_text(arena, path),
			strncmp(path, "blobs/", 6) == 0 ? digest_in(arena, path) : NULL
		};
	}
	return add_names(arena, json_object_get(entry, "RepoTags"), &out->names, err);
}

static bool holds(const struct container_source *source, const char *name)
{
	return faccessat(source->dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

int saved_list(const struct container_source *source, struct containers *out, struct error *err)
{
	struct arena *arena = source->job->arena;

	/* A root file system may have a manifest.json of its own. */
	if (!holds(source, "manifest.json") || holds(source, "bin") || holds(source, "usr") ||
	    holds(source, "etc"))
		return 0;
	json_auto_t *manifest =
		container_read_json(source, &(struct container_blob){ "manifest.json", NULL }, err);
	if (!manifest)
		return -1;
	if (!json_is_array(manifest))
		return fail_malformed(err);
	for (size_t i = 0; i < json_array_size(manifest); i++)
		if (add_image(arena, json_array_get(manifest, i), LIST_ADD(arena, out), err) < 0)
			return -1;
	return 1;
}

/* oci.c - finding the images in an OCI image layout. */
#include <fcntl.h>
#include <string.h>

#include "catalog/reference.h"
#include "image/container.h"

enum { MAX_NESTING = 4, MAX_MANIFESTS = 1024 };

struct search {
	const struct container_source *source;
	struct containers *found;
	const char *other_arch; /* the first that was passed over */
	size_t manifests;
};

static int blob_of(struct arena *arena, const json_t *descriptor, struct container_blob *out,
                   struct error *err)
{
	out->digest = container_digest(arena, json_object_get(descriptor, "digest"), err);
	if (!out->digest)
		return -1;
	out->path = arena_format(arena, "blobs/sha256/%s", out->digest);
	return 0;
}

/* The standard annotation often holds a bare tag, which is no name. */
static const char *name_of(struct arena *arena, const json_t *descriptor)
{
	static const char *const keys[] = { "io.containerd.image.name",
		                            "org.opencontainers.image.ref.name" };
	const json_t *annotations = json_object_get(descriptor, "annotations");
	struct error no_name;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *text = json_string_value(json_object_get(annotations, keys[i]));
		if (text && strpbrk(text, ":/"))
			return reference_normalise(arena, text, &no_name);
	}
	return NULL;
}

/* Signatures and attestations stand among the images, with the platform unknown/unknown. */
static bool fits(struct search *search, const json_t *descriptor)
{
	const json_t *platform = json_object_get(descriptor, "platform");
	const char *os = json_string_value(json_object_get(platform, "os"));
	const char *arch = json_string_value(json_object_get(platform, "architecture"));
	struct error unknown;

	if (os && strcmp(os, "linux") != 0)
		return false;
	if (!arch || architecture_find(arch, &unknown) == search->source->job->arch)
		return true;
	if (!search->other_arch)
		search->other_arch = arena_text(search->source->job->arena, arch);
	return false;
}

static int add_manifest(struct search *search, const json_t *manifest, const char *name,
                        struct error *err)
{
	struct arena *arena = search->source->job->arena;
	struct container *container = LIST_ADD(arena, search->found);
	const json_t *layers = json_object_get(manifest, "layers");

	if (name)
		strings_add(arena, &container->names, name);
	for (size_t i = 0; i < json_array_size(layers); i++)
		if (blob_of(arena, json_array_get(layers, i), LIST_ADD(arena, &container->layers),
		            err) < 0)
			return -1;
	return blob_of(arena, json_object_get(manifest, "config"), &container->config, err);
}

/* The outermost index lists images. One within it lists the platforms of a single image, of which
 * the first that fits is taken. */
static int search_index(struct search *search, const json_t *index, const char *name, size_t depth,
                        struct error *err)
{
	struct arena *arena = search->source->job->arena;
	const json_t *descriptors = json_object_get(index, "manifests");
	size_t before = search->found->count;

	for (size_t i = 0;
	     i < json_array_size(descriptors) && (!depth || search->found->count == before); i++) {
		const json_t *descriptor = json_array_get(descriptors, i);
		const char *own_name = depth ? name : name_of(arena, descriptor);
		struct container_blob blob;

		if (!fits(search, descriptor))
			continue;
		if (depth > MAX_NESTING || ++search->manifests > MAX_MANIFESTS)
			return error_set(err, ERROR_REFUSED,
			                 "its indexes are over the limit of %d manifests, %d deep",
			                 MAX_MANIFESTS, MAX_NESTING);
		json_auto_t *inner = blob_of(arena, descriptor, &blob, err) < 0
		                             ? NULL
		                             : container_read_json(search->source, &blob, err);
		if (!inner)
			return -1;
		if ((json_object_get(inner, "manifests")
		             ? search_index(search, inner, own_name, depth + 1, err)
		             : add_manifest(search, inner, own_name, err)) < 0)
			return -1;
	}
	return 0;
}

int oci_list(const struct container_source *source, struct containers *out, struct error *err)
{
	struct search search = { .source = source, .found = out };

	if (faccessat(source->dir_fd, "oci-layout", F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	json_auto_t *index =
		container_read_json(source, &(struct container_blob){ "index.json", NULL }, err);
	if (!index || search_index(&search, index, NULL, 0, err) < 0)
		return -1;
	return !out->count && job_check_architecture(source->job, search.other_arch, err) < 0 ? -1
	                                                                                      : 1;
}

/* oci.c - finding the images in an OCI image layout. */
#include <fcntl.h>
#include <string.h>

#include "catalog/reference.h"
#include "image/archive/container.h"

enum { MAX_NESTING = 4, MAX_MANIFESTS = 1024, WORST_RANK = 9, UNFIT };

#define REF_NAME "org.opencontainers.image.ref.name"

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

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static const char *annotation(const json_t *descriptor, const char *key)
{
	return text_at(json_object_get(descriptor, "annotations"), key);
}

/* The standard annotation often holds a bare tag, which is no name. */
static struct container named_by(struct arena *arena, const json_t *descriptor)
{
	const char *ref = annotation(descriptor, REF_NAME) ?: "";
	const char *full = annotation(descriptor, "io.containerd.image.name") ?: ref;
	struct container image = { .ref = arena_text(arena, ref) };
	struct error no_name;
	const char *name = strpbrk(full, ":/") ? reference_normalise(arena, full, &no_name) : NULL;

	if (name)
		strings_add(arena, &image.names, name);
	return image;
}

/* Whether the media type at `key`, if there is one, holds either word. */
static bool may_be(const json_t *object, const char *key, const char *oci, const char *docker)
{
	const char *type = text_at(object, key);

	return !type || !*type || strstr(type, oci) || strstr(type, docker);
}

/* SBOMs, signatures and attestations stand among the images. `object` is a descriptor or what it
 * points to. */
static bool is_artifact(const json_t *object)
{
	const json_t *layers = json_object_get(object, "layers");

	for (size_t i = 0; i < json_array_size(layers); i++)
		if (!may_be(json_array_get(layers, i), "mediaType", "image.layer.",
		            "image.rootfs."))
			return true;
	return json_object_get(object, "subject") ||
	       annotation(object, "vnd.docker.reference.type") ||
	       !may_be(object, "mediaType", "oci.image.", "distribution.manifest.") ||
	       !may_be(object, "artifactType", "image.config.", "container.image.") ||
	       !may_be(json_object_get(object, "config"), "mediaType", "image.config.",
	               "container.image.");
}

/* 7 for arm/v7. Without a variant, an architecture means what containerd takes it to. */
static int variant_level(const struct architecture *arch, const char *variant)
{
	if (variant && variant[0] == 'v' && variant[1] >= '0' && variant[1] <= '9')
		return variant[1] - '0';
	return strcmp(arch->oci, "arm") == 0 ? 7 : strcmp(arch->oci, "arm64") == 0 ? 8 : 1;
}

/* 0 for the wanted variant, more for each older one, and most for a newer, which may not run. */
static int rank_of(struct search *search, const json_t *descriptor)
{
	const struct job *job = search->source->job;
	const json_t *platform = json_object_get(descriptor, "platform");
	const char *os = text_at(platform, "os"), *arch = text_at(platform, "architecture");
	struct error unknown;

	if ((os && strcmp(os, "linux") != 0) || is_artifact(descriptor))
		return UNFIT;
	if (!arch)
		return 0;
	if (architecture_find(arch, &unknown) != job->arch) {
		search->other_arch = search->other_arch ?: arena_text(job->arena, arch);
		return UNFIT;
	}

	int older_by = variant_level(job->arch, job->variant) -
	               variant_level(job->arch, text_at(platform, "variant"));
	return older_by < 0 ? WORST_RANK : older_by;
}

static int add_manifest(struct search *search, const json_t *manifest,
                        const struct container *named, struct error *err)
{
	struct arena *arena = search->source->job->arena;
	struct container *container = LIST_ADD(arena, search->found);
	const json_t *layers = json_object_get(manifest, "layers");

	*container = *named;
	for (size_t i = 0; i < json_array_size(layers); i++)
		if (blob_of(arena, json_array_get(layers, i), LIST_ADD(arena, &container->layers),
		            err) < 0)
			return -1;
	return blob_of(arena, json_object_get(manifest, "config"), &container->config, err);
}

static int search_index(struct search *search, const json_t *index, const struct container *named,
                        size_t depth, struct error *err);

static int follow(struct search *search, const json_t *descriptor, const struct container *named,
                  size_t depth, struct error *err)
{
	struct container_blob blob;

	if (depth > MAX_NESTING || ++search->manifests > MAX_MANIFESTS)
		return error_set(err, ERROR_REFUSED,
		                 "its indexes are over the limit of %d manifests, %d deep",
		                 MAX_MANIFESTS, MAX_NESTING);
	if (blob_of(search->source->job->arena, descriptor, &blob, err) < 0)
		return -1;

	json_auto_t *inner = container_read_json(search->source, &blob, err);
	if (!inner || is_artifact(inner))
		return inner ? 0 : -1;
	return json_object_get(inner, "manifests")
	               ? search_index(search, inner, named, depth + 1, err)
	               : add_manifest(search, inner, named, err);
}

static bool has_ref(const struct container *images, size_t count, const char *ref)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(images[i].ref, ref) == 0)
			return true;
	return false;
}

/* The outermost index lists images, of which those with the same reference differ by platform.
 * An index within it lists the platforms of the one image `named`. The best fit is taken. */
static int search_index(struct search *search, const json_t *index, const struct container *named,
                        size_t depth, struct error *err)
{
	const json_t *descriptors = json_object_get(index, "manifests");
	const struct containers *found = search->found;
	const size_t before = found->count;

	for (int rank = 0; rank <= WORST_RANK; rank++) {
		const size_t better = found->count;

		for (size_t i = 0; i < json_array_size(descriptors); i++) {
			const json_t *descriptor = json_array_get(descriptors, i);

			if (rank_of(search, descriptor) != rank || (named && found->count > before))
				continue;

			const struct container image =
				named ? *named : named_by(search->source->job->arena, descriptor);
			if ((named || !has_ref(found->items, better, image.ref)) &&
			    follow(search, descriptor, &image, depth, err) < 0)
				return -1;
		}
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

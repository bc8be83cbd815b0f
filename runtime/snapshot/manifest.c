/* manifest.c - the object that names all other objects of a snapshot. */
#include "snapshot/manifest.h"

#include "snapshot/format.h"

_Static_assert(MANIFEST_MAX_OBJECTS *DIGEST_SIZE + 64 <= OBJECT_MAX_BYTES, "it is an object");

int manifest_load(struct object_store *objects, const struct digest *name, struct manifest *out,
                  struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int start = object_store_get(objects, name, &bytes, err) < 0
	                    ? -1
	                    : format_check(&bytes, "snapshot", err);

	if (start < 0)
		return -1;

	struct cursor cursor = { .at = bytes.data + start, .left = bytes.size - (size_t)start };
	uint64_t pages_size = cursor_number(&cursor, 4) * DIGEST_SIZE;
	uint64_t chunks_size = cursor_number(&cursor, 4) * DIGEST_SIZE;
	const char *pages = cursor_bytes(&cursor, pages_size);
	const char *chunks = cursor_bytes(&cursor, chunks_size);
	if (cursor.broken || cursor.left || !pages_size)
		return format_damaged(err, "the manifest's counts do not match its length");
	buffer_add(&out->pages, pages, (size_t)pages_size);
	buffer_add(&out->chunks, chunks, (size_t)chunks_size);
	return 0;
}

int manifest_save(struct object_store *objects, const struct manifest *manifest, struct digest *out,
                  struct error *err)
{
	size_t pages = digests_in(&manifest->pages).count,
	       chunks = digests_in(&manifest->chunks).count;
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (pages + chunks > MANIFEST_MAX_OBJECTS)
		return error_set(err, ERROR_REFUSED,
		                 "the workspace needs %zu objects, and a snapshot holds %d; remove "
		                 "some large files",
		                 pages + chunks, MANIFEST_MAX_OBJECTS);
	format_begin(&bytes, "snapshot");
	format_add_number(&bytes, pages, 4);
	format_add_number(&bytes, chunks, 4);
	buffer_add(&bytes, manifest->pages.data, manifest->pages.size);
	buffer_add(&bytes, manifest->chunks.data, manifest->chunks.size);
	return object_store_put(objects, &bytes, out, err);
}

void manifest_free(struct manifest *manifest)
{
	buffer_free(&manifest->pages);
	buffer_free(&manifest->chunks);
}

/* The digests of all of a snapshot's objects, its manifest last. */
static int list_objects(struct object_store *objects, const struct digest *name, struct buffer *out,
                        struct error *err)
{
	AUTO_MANIFEST struct manifest manifest = { 0 };

	if (manifest_load(objects, name, &manifest, err) < 0)
		return -1;
	buffer_add(out, manifest.pages.data, manifest.pages.size);
	buffer_add(out, manifest.chunks.data, manifest.chunks.size);
	buffer_add(out, name, sizeof(*name));
	return 0;
}

int manifest_mark(struct object_store *objects, const struct digest *name, struct digest_map *marks,
                  struct error *err)
{
	AUTO_BUFFER struct buffer list = { 0 };

	if (list_objects(objects, name, &list, err) < 0)
		return -1;

	struct digests names = digests_in(&list);
	for (size_t i = 0; i < names.count; i++)
		digest_map_add(marks, &names.items[i], 0);
	return 0;
}

int manifest_copy(struct object_store *from, const struct digest *name, struct object_store *to,
                  struct error *err)
{
	AUTO_BUFFER struct buffer list = { 0 }, bytes = { 0 };
	struct digest same;

	if (list_objects(from, name, &list, err) < 0)
		return -1;

	struct digests names = digests_in(&list);
	for (size_t i = 0; i < names.count; i++)
		if (object_store_get(from, &names.items[i], &bytes, err) < 0 ||
		    object_store_put(to, &bytes, &same, err) < 0)
			return -1;
	return 0;
}

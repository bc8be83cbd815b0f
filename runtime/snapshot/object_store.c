/* object_store.c - the objects of one family of sessions. */
#include "snapshot/object_store.h"

#include <stdio.h>
#include <zstd.h>

#include "snapshot/format.h"

/* A call waits for its save, so speed counts for more than the last few percent of size. */
enum { COMPRESSION_LEVEL = 1 };

_Static_assert(ZSTD_COMPRESSBOUND(OBJECT_MAX_BYTES) <= STORE_MAX_BYTES, "objects fit every store");

void object_store_open(struct store *store, const struct sha256_hex *family, uint64_t wait_ms,
                       struct object_store *out)
{
	*out = (struct object_store){ .store = store, .family = *family, .wait_ms = wait_ms };
	snprintf(out->folder, sizeof(out->folder), "objects/%s", family->text);
	snprintf(out->lock, sizeof(out->lock), "family/%s", family->text);
}

void object_store_close(struct object_store *objects)
{
	ZSTD_freeCCtx(objects->compressor);
	ZSTD_freeDCtx(objects->decompressor);
	digest_map_free(&objects->present);
	buffer_free(&objects->packed);
	*objects = (struct object_store){ 0 };
}

int object_store_lock(struct object_store *objects, struct error *err)
{
	if (!objects->locked &&
	    store_lock(objects->store, objects->lock, objects->wait_ms, err) < 0)
		return -1;
	objects->locked = true;
	return 0;
}

int object_store_unlock(struct object_store *objects, struct error *err)
{
	if (!objects->locked)
		return 0;
	objects->locked = false;
	return store_unlock(objects->store, objects->lock, err);
}

int object_store_put(struct object_store *objects, const struct buffer *bytes, struct digest *out,
                     struct error *err)
{
	size_t room = ZSTD_compressBound(bytes->size);

	*out = digest_of(bytes->data, bytes->size);
	if (digest_map_find(&objects->present, out))
		return store_tend(objects->store, err);
	if (!objects->compressor && !(objects->compressor = ZSTD_createCCtx()))
		abort();

	objects->packed.size = 0;
	size_t size = ZSTD_compressCCtx(objects->compressor, buffer_reserve(&objects->packed, room),
	                                room, bytes->data, bytes->size, COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		return error_set(err, ERROR_SYSTEM, "compress: %s", ZSTD_getErrorName(size));
	buffer_commit(&objects->packed, size);
	if (object_store_lock(objects, err) < 0 ||
	    store_put(objects->store, objects->folder, digest_hex(out).text, &objects->packed,
	              err) < 0)
		return -1;
	digest_map_add(&objects->present, out, 0);
	return 0;
}

static bool decompress(struct object_store *objects, struct buffer *out)
{
	const struct buffer *packed = &objects->packed;
	unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);

	if (size > OBJECT_MAX_BYTES)
		return false;
	if (!objects->decompressor && !(objects->decompressor = ZSTD_createDCtx()))
		abort();
	out->size = 0;
	if (ZSTD_decompressDCtx(objects->decompressor, buffer_reserve(out, (size_t)size),
	                        (size_t)size, packed->data, packed->size) != size)
		return false;
	buffer_commit(out, (size_t)size);
	return true;
}

int object_store_get(struct object_store *objects, const struct digest *name, struct buffer *out,
                     struct error *err)
{
	struct sha256_hex hex = digest_hex(name);
	int found = store_get(objects->store, objects->folder, hex.text, &objects->packed, err);

	if (found < 0)
		return -1;
	if (found == STORE_ABSENT)
		return format_damaged(err, "object %.16s is missing", hex.text);
	if (!decompress(objects, out))
		return format_damaged(err, "object %.16s does not decompress", hex.text);

	struct digest actual = digest_of(out->data, out->size);
	if (!digest_equal(&actual, name))
		return format_damaged(err, "object %.16s fails its checksum", hex.text);
	return 0;
}

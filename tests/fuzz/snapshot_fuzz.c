/* snapshot_fuzz.c - heads, manifests, pages and chunks, as a hostile store would serve them.
 *
 * The first byte says what the rest is. The checksums are made right, since a store can do that. */
#include "fuzz.h"
#include "memory_store.h"
#include "snapshot/diff.h"
#include "snapshot/head.h"
#include "snapshot/tar_export.h"

#include <fcntl.h>

static void fuzz_head(struct buffer *text)
{
	AUTO_HEAD struct head head = { 0 };
	struct digest checksum = digest_of(text->data, text->size);
	struct error err;

	buffer_format(text, "sha256 %s\n", digest_hex(&checksum).text);
	if (head_parse(text, &head, &err) == 0 && (!head.count || !*head.name))
		abort();
}

static void refuse_change(void *context, enum change change, const struct buffer *path)
{
	abort();
}

/* No path may lead out of the tree. Returns the sum of the files' sizes, up to a point. */
static uint64_t check_entries(struct object_store *objects, const struct digest *snapshot)
{
	AUTO_READER struct reader reader = { 0 };
	AUTO_BUFFER struct buffer path = { 0 }, framed = { 0 };
	struct error err;
	uint64_t sizes = 0;

	if (reader_open(objects, snapshot, &reader, &err) < 0)
		return 0;
	while (reader_next(&reader, &err) > 0) {
		framed.size = 0;
		buffer_format(&framed, "/%s/", place_path(&reader.entry.place, &path));
		if (strstr(framed.data, "/../") || strstr(framed.data, "//"))
			abort();
		sizes += reader.entry.size >> 20;
	}
	return sizes;
}

static void read_snapshot(struct object_store *objects, const struct digest *snapshot)
{
	AUTO_READER struct reader from = { 0 }, to = { 0 };
	uint64_t mebibytes = check_entries(objects, snapshot);
	struct error err;

	if (reader_verify(objects, snapshot, &err) < 0)
		return;
	if (reader_open(objects, snapshot, &from, &err) < 0 ||
	    reader_open(objects, snapshot, &to, &err) < 0 ||
	    diff_snapshots(&from, &to, refuse_change, NULL, &err) < 0)
		abort();

	AUTO_CLOSE int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (mebibytes < 1 << 20)
		tar_export(objects, snapshot, null_fd, &err);
}

/* Objects, each after two bytes: its length, and in the top bit whether it is a chunk. */
static void put_objects(struct object_store *objects, const struct buffer *bytes,
                        struct digest *snapshot)
{
	AUTO_MANIFEST struct manifest manifest = { 0 };
	struct cursor cursor = { .at = bytes->data, .left = bytes->size };
	struct error err;

	while (cursor.left >= 2) {
		size_t header = (size_t)cursor_number(&cursor, 2), size = header & 0x7fff;
		struct buffer object = { .size = size < cursor.left ? size : cursor.left };
		struct digest name;

		object.data = (char *)cursor_bytes(&cursor, object.size);
		object_store_put(objects, &object, &name, &err);
		buffer_add(header >> 15 ? &manifest.chunks : &manifest.pages, &name, sizeof(name));
	}
	manifest_save(objects, &manifest, snapshot, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct memory_objects memory;
	struct digest snapshot = { 0 };
	struct error err;

	if (size == 0)
		return 0;
	buffer_add(&bytes, data + 1, size - 1);
	if (data[0] == 'H') {
		fuzz_head(&bytes);
		return 0;
	}
	memory_objects_open(&memory);
	if (data[0] == 'M')
		object_store_put(&memory.objects, &bytes, &snapshot, &err);
	else if (data[0] == 'Z')
		memory_put(&memory.store, "", digest_hex(&snapshot).text, &bytes, &err);
	else
		put_objects(&memory.objects, &bytes, &snapshot);
	read_snapshot(&memory.objects, &snapshot);
	memory_objects_close(&memory);
	return 0;
}

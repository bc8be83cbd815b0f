/* image_layout_fuzz.c - the lists of an OCI layout and of `docker save` name only blobs in it.
 *
 * Each line is a blob, in which "@" stands for the digest of the line before. The last line is also
 * index.json and manifest.json. */
#include <string.h>

#include "base/file.h"
#include "base/sha256.h"
#include "base/tree.h"
#include "fuzz.h"
#include "image/archive/container.h"

enum { MAX_BLOBS = 8 };

static void put(int dir_fd, const char *path, const struct buffer *text)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || file_write_fd(fd, text->data, text->size) < 0)
		abort();
}

static void write_layout(struct arena *arena, int dir_fd, char *lines)
{
	AUTO_BUFFER struct buffer blob = { 0 };
	struct sha256_hex digest = { "" };

	for (int count = 0; lines && *lines && count < MAX_BLOBS; count++) {
		blob.size = 0;
		for (char *line = strsep(&lines, "\n"); line;) {
			buffer_add_text(&blob, strsep(&line, "@"));
			buffer_add_text(&blob, line ? digest.text : "");
		}
		digest = sha256_of(blob.data, blob.size);
		put(dir_fd, arena_format(arena, "blobs/sha256/%s", digest.text), &blob);
	}
	put(dir_fd, "index.json", &blob);
	put(dir_fd, "manifest.json", &blob);
	put(dir_fd, "oci-layout", &blob);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	char top[] = "/dev/shm/tuckbox-fuzz.XXXXXX";
	AUTO_CLOSE int dir_fd = open(mkdtemp(top), O_RDONLY | O_CLOEXEC);
	struct error err;
	struct job job = { .arena = &arena, .arch = architecture_find("armhf", &err) };
	struct unpack_budget budget = unpack_budget_start(0);
	const struct container_source source = { &job, dir_fd, &budget };
	struct containers found = { 0 }, saved = { 0 };

	if (file_make_dirs(dir_fd, "blobs/sha256", 0700, &err) < 0)
		abort();
	write_layout(&arena, dir_fd, arena_copy(&arena, data, size));
	saved_list(&source, &saved, &err);
	if (oci_list(&source, &found, &err) > 0)
		for (size_t i = 0; i < found.count; i++)
			if (!sha256_is_hex(found.items[i].config.path + strlen("blobs/sha256/")))
				abort();
	if (tree_remove(AT_FDCWD, top, &err) < 0)
		abort();
	return 0;
}

/* squash_fuzz.c - any bytes as an image, read in the ways that the server and `check` do. */
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "fuzz.h"
#include "squash/listing.h"
#include "squash/unpack.h"

/* Holes cost an image nothing, so a few bytes can hold gigabytes to read. */
enum { MAX_VISITS = 200, LARGE_BYTES = 1 << 20 };

struct visits {
	struct volume *volume;
	unsigned count;
	bool complete;
};

/* libsquashfuse leaks a table when it refuses an image, upon which tuckbox-squash exits. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:sqfs_table_init";
}

static void read_end(struct volume *volume, const struct node *file)
{
	char data[5000];
	size_t size = file->size < sizeof(data) ? (size_t)file->size : sizeof(data);
	struct error err;

	node_read(volume, file, &(struct bookmark){ 0 }, file->size - size, data, size, &err);
}

static void visit(struct visits *visits, const struct node *node)
{
	struct volume *volume = visits->volume;
	char target[PATH_MAX];
	struct listing listing, resumed;
	struct entry entry, found;
	struct node child;
	struct error err;

	if (++visits->count > MAX_VISITS || node->size > LARGE_BYTES)
		visits->complete = false;
	else if (S_ISREG(node->mode))
		read_end(volume, node);
	else if (S_ISLNK(node->mode))
		node_read_link(volume, node, target, &err);
	else if (listing_open(volume, node, 0, &listing, &err) == 0)
		while (visits->count <= MAX_VISITS && listing_next(&listing, &entry, &err) > 0) {
			if (strchr(entry.name, '/') || strcmp(entry.name, "..") == 0)
				abort();
			listing_find(volume, node, entry.name, &found, &err);
			listing_open(volume, node, listing.offset, &resumed, &err);
			if (node_get(volume, entry.reference, &child, &err) < 0)
				break;
			visit(visits, &child);
		}
	if (node->mode & (S_ISUID | S_ISGID))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct volume volume;
	AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);
	struct visits visits = { .volume = &volume, .complete = true };
	struct node root;
	struct error err;

	if (file_write_fd(fd, data, size) < 0 || volume_validate(fd, &err) < 0 ||
	    volume_open(fd, &volume, &err) < 0)
		return 0;
	if (node_get_root(&volume, &root, &err) == 0)
		visit(&visits, &root);
	if (visits.complete)
		unpack_check(&volume, &err);
	volume_close(&volume);
	return 0;
}

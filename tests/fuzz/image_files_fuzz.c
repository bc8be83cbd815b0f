/* image_files_fuzz.c - neither a layer's entries nor an export's appendix changes anything outside
 * the directory that it fills.
 *
 * Entries are lines of "KIND PATH TARGET", since a fuzzer cannot keep up a tar file's checksums. An
 * empty line starts the next layer. All of it happens in a scratch directory, with few enough ".."
 * that even a fault would stay there, and absolute paths are put below it. */
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/tree.h"
#include "fuzz.h"
#include "image/archive/layer.h"
#include "image/bundle.h"

enum { MAX_BYTES = 512, MAX_CLIMB = 4 };

#define ROOT "1/2/3/4/root"

static void add_entry(struct layer *layer, struct arena *arena, const char *top, char *line)
{
	const char kind = *strsep(&line, " "), *path = strsep(&line, " "),
		   *target = line ? line : "";
	struct error err;

	path = path && *path == '/' ? arena_format(arena, "%s%s", top, path) : path;
	target = *target == '/' ? arena_format(arena, "%s%s", top, target) : target;
	const struct tree_node node = { .mode = kind == 'd'   ? S_IFDIR
		                                : kind == 'l' ? S_IFLNK
		                                : kind == 'c' ? S_IFCHR
		                                              : S_IFREG,
		                        .data = target,
		                        .hard_link = kind == 'h' ? target : NULL };
	if (path)
		layer_add(layer, path, &node, &err);
}

static void add_layers(struct arena *arena, const char *top, int root_fd, char *text)
{
	struct unpack_budget budget = unpack_budget_start(0);
	struct layer_target target = { .root_fd = root_fd, .budget = &budget };

	while (text) {
		AUTO_LAYER struct layer layer;

		layer_open(&target, &layer);
		for (char *line; (line = strsep(&text, "\n")) && *line;)
			add_entry(&layer, arena, top, line);
	}
}

static void add_appendix(int root_fd, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("appendix", MFD_CLOEXEC);
	struct error err;

	if (pwrite(fd, data, size, 0) < 0)
		abort();
	bundle_read_appendix(fd, "digest", root_fd, &err);
}

static int note_outside(void *context, const struct tree_entry *entry, struct error *err)
{
	if (entry->depth == MAX_CLIMB + 1 && strcmp(entry->name, "root") == 0)
		return TREE_SKIP;
	buffer_format(context, "%s %o %ld\n", entry->name, entry->stat.st_mode,
	              (long)entry->stat.st_nlink);
	return 0;
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer before = { 0 };
	AUTO_BUFFER struct buffer after = { 0 };
	char top[] = "/dev/shm/tuckbox-fuzz.XXXXXX", *text = arena_copy(&arena, data, size);
	struct error err;

	if (size > MAX_BYTES || count_of(text, "..") - count_of(text, ".wh..") > MAX_CLIMB)
		return 0;
	const char *root = arena_format(&arena, "%s/" ROOT, mkdtemp(top));
	if (file_make_dirs(AT_FDCWD, root, 0700, &err) < 0 ||
	    mknod(arena_format(&arena, "%s/../x", root), S_IFREG | 0600, 0) < 0)
		abort();

	AUTO_CLOSE int root_fd = open(root, O_RDONLY | O_CLOEXEC);
	tree_walk(AT_FDCWD, top, &(struct tree_visitor){ note_outside, NULL, &before }, &err);
	add_appendix(root_fd, data, size);
	add_layers(&arena, top, root_fd, text);
	tree_walk(AT_FDCWD, top, &(struct tree_visitor){ note_outside, NULL, &after }, &err);
	if (strcmp(before.data, after.data) != 0 || tree_remove(AT_FDCWD, top, &err) < 0)
		abort();
	return 0;
}

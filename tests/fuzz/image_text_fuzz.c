/* image_text_fuzz.c - an image's name, its description and a container's configuration are stable:
 * what was read once is written, and read again, as the same. */
#include <string.h>

#include "catalog/reference.h"
#include "fuzz.h"
#include "image/archive/container.h"

static void try_name(struct arena *arena, const char *text)
{
	struct error err;
	const char *name = reference_normalise(arena, text, &err);

	if (!name)
		return;
	const char *again = reference_normalise(arena, name, &err);
	const char *file = reference_to_file(arena, name);
	if (!again || strcmp(again, name) != 0 || strchr(file, '/') || file[0] == '.' ||
	    file[0] == '-' || strcmp(reference_from_file(arena, file), name) != 0)
		abort();
}

static void write_twice(struct arena *arena, const struct image *image)
{
	AUTO_BUFFER struct buffer first = { 0 };
	AUTO_BUFFER struct buffer second = { 0 };
	struct image again;
	struct error err;

	metadata_format(image, &first);
	if (metadata_parse(arena, first.data, &again, &err) < 0)
		abort();
	metadata_format(&again, &second);
	if (strcmp(first.data, second.data) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size);
	json_auto_t *config = json_loads(text, 0, NULL);
	struct image image;
	struct error err;

	try_name(&arena, text);
	if (metadata_parse(&arena, text, &image, &err) == 0)
		write_twice(&arena, &image);
	if (config && container_describe(&arena, config, &image, &err) == 0) {
		image.arch = NULL; /* its caller checks that */
		write_twice(&arena, &image);
	}
	return 0;
}

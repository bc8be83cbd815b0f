/* index_fuzz.c - one input as host settings, an index's page and an installer's request. */
#include <string.h>

#include "fuzz.h"
#include "package/links.h"
#include "package/page.h"

#define INDEX "https://index.test/simple/"

static void try_settings(struct arena *arena, const char *text)
{
	const struct installer installer = { .name = "pip",
		                             .sections = { (const char *[]){ "global" }, 1 },
		                             .index = { (const char *[]){ "index-url" }, 1 },
		                             .scope_suffix = ":registry" };
	struct host_settings settings = { 0 };
	struct indexes indexes;
	struct error err;

	host_settings_parse(arena, text, &installer.sections, &settings);
	if (indexes_find(arena, &installer, &settings, text, &indexes, &err) == 0)
		indexes_authorization(arena, &indexes, indexes.items[0].url);
}

static void try_links(struct arena *arena, char *text, size_t size)
{
	const struct indexes indexes = { &(struct package_index){ .url = INDEX }, .count = 1 };
	const struct strings places = { (const char *[]){ "html", "files.url" }, 2 };
	struct links links = { &indexes, .lock = PTHREAD_MUTEX_INITIALIZER };
	const struct page_rewriter rewriter = { &places, links_add, &links };
	const struct buffer input = { .data = text, .size = size };
	AUTO_BUFFER struct buffer page = { 0 };
	const struct package_index *index;

	page_rewrite(&rewriter, "text/html", INDEX, &input, &page);
	page_rewrite(&rewriter, "application/json", INDEX, &input, &page);

	const char *url = links_resolve(arena, &links, text, &index);
	if (url && index && (strncmp(url, INDEX, strlen(INDEX)) != 0 || strstr(url, "/../")))
		abort();
	arena_free(&links.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *text = arena_copy(&arena, data, size);

	try_settings(&arena, text);
	try_links(&arena, text, size);
	return 0;
}

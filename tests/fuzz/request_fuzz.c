/* request_fuzz.c - any command line, one word to a line, scans safely; any word resolves to a
 * plain inner path. */
#include <string.h>

#include "files/inner_path.h"
#include "fuzz.h"
#include "sandbox/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings words = { 0 };
	struct arguments arguments = { 0 };
	struct request request = { 0 };
	struct error err;

	for (char *rest = arena_copy(&arena, data, size); rest;)
		strings_add(&arena, &words, strsep(&rest, "\n"));
	if (request_scan(&arena, (char *const *)words.items, NULL, &request, &arguments, &err) == 0)
		request_take_command(&arena, &arguments, &request, &err);

	for (size_t i = 0; i < words.count; i++) {
		const char *path = inner_path_resolve(&arena, words.items[i]);
		if (path[0] != '/' || strstr(path, "//") ||
		    strstr(arena_format(&arena, "%s/", path), "/../"))
			abort();
	}
	return 0;
}

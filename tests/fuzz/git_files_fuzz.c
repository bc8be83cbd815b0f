/* git_files_fuzz.c - one input as a git configuration, as an index, and as a .gitignore whose first
 * line is the path to match. */
#include <fnmatch.h>
#include <string.h>

#include "fuzz.h"
#include "here/git_files.h"
#include "here/git_index.h"
#include "here/glob.h"

static void read_as_config(struct arena *arena, const char *text)
{
	struct strings values = { 0 };

	git_config_values(arena, text, "core.hooksPath", &values);
	for (size_t i = 0; i < values.count; i++)
		if (strlen(values.items[i]) >= strlen(text))
			abort();
}

static void read_as_patterns(struct arena *arena, char *text)
{
	AUTO_FREE char *path = strdup(strsep(&text, "\n"));
	struct globs globs = { 0 };

	while (text)
		globs_add(arena, &globs, strsep(&text, "\n"), 0);
	globs_match(&globs, path, false, 0);
	globs_match(&globs, path, true, FNM_CASEFOLD);

	/* The last pattern wins. */
	globs_add(arena, &globs, "!*", 0);
	if (globs_match(&globs, path, true, 0))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *text = strndup((const char *)data, size);

	git_index_digest(data, size);
	read_as_config(&arena, text);
	read_as_patterns(&arena, text);
	return 0;
}

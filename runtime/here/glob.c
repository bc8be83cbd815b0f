/* glob.c - patterns as .gitignore has them. */
#include "here/glob.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

void globs_add(struct arena *arena, struct globs *globs, const char *line, size_t base_size)
{
	struct glob glob = { .base_size = base_size, .negated = *line == '!' };
	char *text = arena_text(arena, line + glob.negated), *end = text + strlen(text);

	while (end > text && end[-1] == ' ' && (end == text + 1 || end[-2] != '\\'))
		*--end = '\0';
	glob.only_directories = end > text && end[-1] == '/';
	*(end - glob.only_directories) = '\0';
	glob.anchored = strchr(text, '/');
	glob.text = text + (*text == '/');
	if (*glob.text && *line != '#')
		*LIST_ADD(arena, globs) = glob;
}

static bool match_name(const char *pattern, const char *path, int flags)
{
	char part[NAME_MAX + 1] = "", name[NAME_MAX + 1] = "";
	size_t part_size = strcspn(pattern, "/"), name_size = strcspn(path, "/");

	return part_size <= NAME_MAX && name_size <= NAME_MAX &&
	       fnmatch(memcpy(part, pattern, part_size), memcpy(name, path, name_size), flags) == 0;
}

static const char *next_name(const char *path)
{
	path += strcspn(path, "/");
	return path + (*path == '/');
}

/* Only the latest ** is ever tried again, so no pattern takes exponential time. */
static bool match_path(const char *pattern, const char *path, int flags)
{
	const char *retry_pattern = NULL, *retry_path = NULL;

	while (*path) {
		if (strcmp(pattern, "**") == 0)
			return true;
		if (strncmp(pattern, "**/", 3) == 0) {
			retry_pattern = pattern += 3;
			retry_path = path;
		} else if (*pattern && match_name(pattern, path, flags)) {
			pattern = next_name(pattern);
			path = next_name(path);
		} else if (retry_pattern) {
			pattern = retry_pattern;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	return !*pattern;
}

bool globs_match(const struct globs *globs, const char *path, bool is_directory, int flags)
{
	const char *name = basename(path);

	for (size_t i = globs->count; i-- > 0;) {
		const struct glob *glob = &globs->items[i];
		if ((is_directory || !glob->only_directories) &&
		    (glob->anchored ? match_path(glob->text, path + glob->base_size, flags)
		                    : fnmatch(glob->text, name, flags) == 0))
			return !glob->negated;
	}
	return false;
}

/* inner_path.c - resolving paths by their text alone. */
#include "files/inner_path.h"

#include <string.h>

#include "contract/spec.h"

const char *inner_path_resolve(struct arena *arena, const char *path)
{
	char *out = arena_alloc(arena, sizeof(SPEC_WORKSPACE) + strlen(path) + 1);
	char *end = path[0] == '/' ? out : stpcpy(out, SPEC_WORKSPACE);
	struct strings names = { 0 };

	strings_split(arena, &names, path, "/");
	for (size_t i = 0; i < names.count; i++) {
		if (strcmp(names.items[i], "..") == 0) {
			while (end > out && *--end != '/')
				;
		} else if (strcmp(names.items[i], ".") != 0) {
			*end++ = '/';
			end = stpcpy(end, names.items[i]);
		}
	}
	*end = '\0';
	return end == out ? "/" : out;
}

bool inner_path_within(const char *path, const char *dir)
{
	size_t size = strlen(dir);

	return strncmp(path, dir, size) == 0 && (path[size] == '\0' || path[size] == '/');
}

const char *inner_path_join(struct arena *arena, const char *dir, const char *path)
{
	return inner_path_resolve(arena, arena_format(arena, "%s/%s", dir, path));
}

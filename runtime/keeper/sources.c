/* sources.c - noticing that the settings or a profile behind a spec have been edited. */
#include "keeper/sources.h"

#include <string.h>

#include "base/file.h"
#include "settings/paths.h"

static uint64_t stamp_file(int dir_fd, const char *path)
{
	struct stat file;

	if (fstatat(dir_fd, path, &file, 0) < 0)
		return 0;
	return (uint64_t)file.st_ctim.tv_sec * 1000000000 + (uint64_t)file.st_ctim.tv_nsec +
	       (uint64_t)file.st_size;
}

static uint64_t stamp_config(const char *path)
{
	AUTO_CLOSE int dir_fd = open(path, O_PATH | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *policy = file_open_dir(dir_fd, "policy/");
	uint64_t stamp = stamp_file(dir_fd, "config.ini");

	for (struct dirent *entry; policy && (entry = file_next_entry(policy));)
		stamp += stamp_file(dirfd(policy), entry->d_name);
	return stamp;
}

uint64_t sources_stamp(const char *config_dir, const struct rules *rules)
{
	AUTO_ARENA struct arena arena = { 0 };
	uint64_t stamp = stamp_config(PATHS_SYSTEM_CONFIG) + stamp_config(config_dir);
	const char *last = "";

	for (size_t i = 0; i < rules->count; i++) {
		const char *origin = rules->items[i].origin, *colon = strrchr(origin, ':');
		const char *file = arena_copy(&arena, origin, colon ? (size_t)(colon - origin) : 0);
		if (strcmp(file, last) != 0)
			stamp += stamp_file(AT_FDCWD, last = file);
	}
	return stamp;
}

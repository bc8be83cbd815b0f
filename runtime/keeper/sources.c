/* sources.c - noticing that the files behind a sandbox have changed. */
#include "keeper/sources.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "settings/paths.h"

static void list_config(struct arena *arena, const char *dir, struct strings *out)
{
	const char *policy = arena_format(arena, "%s/policy", dir);
	AUTO_CLOSEDIR DIR *profiles = opendir(policy);

	strings_add(arena, out, arena_format(arena, "%s/config.ini", dir));
	strings_add(arena, out, policy);
	for (struct dirent *entry; profiles && (entry = file_next_entry(profiles));)
		strings_add(arena, out, arena_format(arena, "%s/%s", policy, entry->d_name));
}

void sources_list(struct arena *arena, const char *config_dir, const struct rules *rules,
                  struct strings *out)
{
	list_config(arena, PATHS_SYSTEM_CONFIG, out);
	list_config(arena, config_dir, out);
	for (size_t i = 0; i < rules->count; i++) {
		const char *origin = rules->items[i].origin, *colon = strrchr(origin, ':');
		size_t size = colon ? (size_t)(colon - origin) : 0;
		const char *last = out->items[out->count - 1];
		if (strncmp(last, origin, size) != 0)
			strings_add(arena, out, arena_copy(arena, origin, size));
	}
}

int sources_stat(const char *path, struct statx *out)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_CACHED };
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return fd < 0 ? -1
	              : statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, out);
}

uint64_t sources_stamp(const struct strings *paths)
{
	uint64_t stamp = 0;
	struct statx file;

	for (size_t i = 0; i < paths->count; i++)
		if (sources_stat(paths->items[i], &file) == 0)
			stamp += (uint64_t)file.stx_ctime.tv_sec * 1000000000 +
			         file.stx_ctime.tv_nsec + file.stx_size;
	return stamp;
}

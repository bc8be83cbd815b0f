/* scratch.c - the directory on disk for throwaway roots and images that are being unpacked. */
#include "keeper/scratch.h"

#include <sys/file.h>

#include "base/file.h"
#include "base/tree.h"
#include "keeper/jails.h"

int scratch_open(struct keeper *keeper, struct error *err)
{
	keeper->scratch_dir = arena_format(&keeper->arena, "%s/scratch", keeper->cache_dir);
	if (file_make_dirs(AT_FDCWD, keeper->scratch_dir, 0700, err) < 0)
		return -1;
	scratch_sweep(keeper);
	return 0;
}

void scratch_sweep(const struct keeper *keeper)
{
	AUTO_CLOSEDIR DIR *dir = opendir(keeper->scratch_dir);
	struct error ignored;

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		AUTO_CLOSE int fd = openat(dirfd(dir), entry->d_name, O_RDONLY | O_CLOEXEC);
		if (!jails_has_name(keeper, entry->d_name) && flock(fd, LOCK_EX | LOCK_NB) == 0)
			tree_remove(dirfd(dir), entry->d_name, &ignored);
	}
}

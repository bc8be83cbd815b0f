/* step_cache.c - keeping the results of build steps. An entry's atime is its last use. */
#include "image/step_cache.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"

#define STEPS_DIR "%s/steps"

/* What a small entry counts as, which bounds their number. */
enum { LEAST_ENTRY_BYTES = 256 << 10 };

struct cached_step {
	const char *name;
	time_t used_s;
	uint64_t bytes;
};

bool step_cache_get(const struct paths *paths, const struct sha256_hex *key, const char *file)
{
	static const struct timespec used_now[] = { { .tv_nsec = UTIME_NOW },
		                                    { .tv_nsec = UTIME_OMIT } };
	AUTO_ARENA struct arena arena = { 0 };

	return link(arena_format(&arena, STEPS_DIR "/%s", paths->images, key->text), file) == 0 &&
	       utimensat(AT_FDCWD, file, used_now, 0) == 0;
}

int step_cache_put(const struct paths *paths, const struct sha256_hex *key, const char *file,
                   struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);
	const char *dir = arena_format(&arena, STEPS_DIR, paths->images);
	const char *entry = arena_format(&arena, "%s/%s", dir, key->text);

	/* After a crash, an entry that was cut short would pass for a step that changed nothing. */
	if (fd < 0 || fsync(fd) < 0)
		return error_errno(err, "write %s", file);
	if (file_make_dirs(AT_FDCWD, dir, 0700, err) < 0)
		return -1;
	unlink(entry);
	return link(file, entry) < 0 && errno != EEXIST ? error_errno(err, "create %s", entry) : 0;
}

static int latest_first(const void *a, const void *b)
{
	const struct cached_step *first = a, *second = b;

	return (first->used_s < second->used_s) - (first->used_s > second->used_s);
}

uint64_t step_cache_trim(const struct paths *paths, uint64_t max_bytes)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSEDIR DIR *dir = opendir(arena_format(&arena, STEPS_DIR, paths->images));
	struct {
		struct cached_step *items;
		size_t count;
	} steps = { 0 };
	uint64_t counted = 0, freed = 0;
	struct stat info;

	for (const struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
			*LIST_ADD(&arena, &steps) =
				(struct cached_step){ arena_text(&arena, entry->d_name),
				                      info.st_atime, (uint64_t)info.st_size };
	if (!steps.count)
		return 0;
	qsort(steps.items, steps.count, sizeof(*steps.items), latest_first);
	for (size_t i = 0; i < steps.count; i++) {
		counted += MAX(steps.items[i].bytes, LEAST_ENTRY_BYTES);
		if (counted > max_bytes && unlinkat(dirfd(dir), steps.items[i].name, 0) == 0)
			freed += steps.items[i].bytes;
	}
	return freed;
}

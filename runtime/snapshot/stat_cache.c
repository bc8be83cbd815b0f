/* stat_cache.c - which objects a workspace's files gave last time. */
#include "snapshot/stat_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>

enum { WATCHED_MIN_BYTES = 8 << 20 };

struct cache_entry {
	size_t count;
	struct digest objects[];
};

static bool is_before(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec != b->tv_sec ? a->tv_sec < b->tv_sec : a->tv_nsec < b->tv_nsec;
}

static void add_time(struct stamp *stamp, const struct timespec *time)
{
	buffer_add(&stamp->bytes, (int64_t[]){ time->tv_sec, time->tv_nsec }, 2 * sizeof(int64_t));
	if (is_before(&stamp->newest, time))
		stamp->newest = *time;
}

/* `watch` is 0 for a file that has none. */
static void add_state(struct stamp *stamp, const struct stat *stat, int watch)
{
	/* No record starts with 0, so a file's stamp is never a page's. */
	const uint64_t identity[] = { 0, stat->st_ino, (uint64_t)stat->st_size, (uint64_t)watch };

	buffer_add(&stamp->bytes, identity, sizeof(identity));
	add_time(stamp, &stat->st_ctim);
	if (!watch)
		add_time(stamp, &stat->st_atim);
}

void stamp_check_writers(struct stamp *stamp, int fd)
{
	/* A read lease is granted only if nobody has the file open for writing. It ends when `fd`
	 * is closed. */
	stamp->unsteady |= fcntl(fd, F_SETLEASE, F_RDLCK) < 0;
}

/* A one-shot watch keeps its number until a writer closes the file; the next one gets a new number.
 * So no event need ever be read. */
static int watch_file(struct stamp *stamp, int dir_fd, const char *name)
{
	static int watches_fd = -1;
	AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char path[32];

	if (watches_fd < 0)
		watches_fd = inotify_init1(IN_CLOEXEC);
	stamp_check_writers(stamp, fd);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int watch = inotify_add_watch(watches_fd, path, IN_CLOSE_WRITE | IN_ONESHOT);
	return watch < 0 ? 0 : watch;
}

void stamp_add_file(struct stamp *stamp, int dir_fd, const char *name, const struct stat *stat)
{
	add_state(stamp, stat,
	          stat->st_size >= WATCHED_MIN_BYTES ? watch_file(stamp, dir_fd, name) : 0);
}

void stamp_add_entry(struct stamp *stamp, const struct entry *entry, const struct stat *stat)
{
	struct entry unread = *entry;

	if (entry_is_small(entry))
		unread.data_size = 0;
	entry_write(&stamp->bytes, &unread);
	if (entry_is_small(entry))
		add_state(stamp, stat, 0);
}

void stamp_free(struct stamp *stamp)
{
	buffer_free(&stamp->bytes);
}

bool stat_cache_find(const struct stat_cache *cache, const struct stamp *stamp,
                     const struct digest_map *present, struct digests *out)
{
	struct digest key = digest_of(stamp->bytes.data, stamp->bytes.size);
	const struct cache_entry *cached = digest_map_find(&cache->map, &key);

	if (!cached || stamp->unsteady || !is_before(&stamp->newest, &cache->sealed))
		return false;
	for (size_t i = 0; i < cached->count; i++)
		if (!digest_map_find(present, &cached->objects[i]))
			return false;
	*out = (struct digests){ cached->objects, cached->count };
	return true;
}

void stat_cache_add(struct stat_cache *cache, struct stamp *stamp, struct digests objects)
{
	struct digest key = digest_of(stamp->bytes.data, stamp->bytes.size);
	size_t size = objects.count * sizeof(struct digest);

	if (!stamp->unsteady && !digest_map_find(&cache->map, &key)) {
		struct cache_entry *cached =
			digest_map_add(&cache->map, &key, sizeof(*cached) + size);
		cached->count = objects.count;
		if (size)
			memcpy(cached->objects, objects.items, size);
	}
	*stamp = (struct stamp){ .bytes = stamp->bytes };
	stamp->bytes.size = 0;
}

void stat_cache_seal(struct stat_cache *cache, int workspace_fd)
{
	struct statvfs mount;

	if (fstatvfs(workspace_fd, &mount) == 0 && !(mount.f_flag & (ST_NOATIME | ST_RELATIME)))
		clock_gettime(CLOCK_REALTIME_COARSE, &cache->sealed);
}

void stat_cache_free(struct stat_cache *cache)
{
	digest_map_free(&cache->map);
	cache->sealed = (struct timespec){ 0 };
}

/* merge.c - comparing the original, the program's and the host's version of each file. */
#include "files/merge.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define CONFLICT_SUFFIX ".tuckbox-conflict"

enum { CONTENT_DIGITS = 16, CHUNK_WORDS = 4096 };

/* Hex digits for the type and content, and then the mode and time. Times alone would not do: they
 * move in ticks of some milliseconds, and on tmpfs a write through mmap need not move them. */
struct fingerprint {
	char text[80];
};

struct name {
	char text[NAME_MAX + 1];
};

struct merge merge_start(struct notices *notices)
{
	struct merge merge = { .notices = notices };

	/* Files are stamped by a clock that lags this one, so no earlier change seems later. */
	clock_gettime(CLOCK_REALTIME, &merge.began);
	return merge;
}

void merge_free(struct merge *merge)
{
	string_map_free(&merge->originals);
	string_map_free(&merge->unlinked);
	string_map_free(&merge->directories);
}

/* The finaliser of SplitMix64. A program that forges a collision loses only its own change. */
static uint64_t mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

/* A sum over the 8-byte words that are not zero, so that a hole equals the zeros that it holds. */
static uint64_t hash_bytes(const char *data, size_t size, uint64_t offset)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < size; at += sizeof(sum)) {
		uint64_t word = 0;

		if (size - at >= sizeof(word))
			memcpy(&word, data + at, sizeof(word));
		else
			memcpy(&word, data + at, size - at);
		sum += word ? mix(word + mix(offset + at + 1)) : 0;
	}
	return sum;
}

static uint64_t hash_file(int fd)
{
	char chunk[CHUNK_WORDS * sizeof(uint64_t)];
	uint64_t sum = 0;
	ssize_t got;

	for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0 &&
	                   (got = pread(fd, chunk, sizeof(chunk), at)) > 0;
	     at += got)
		sum += hash_bytes(chunk, (size_t)got, (uint64_t)at);
	return sum;
}

static struct fingerprint fingerprint_of(const struct tree_node *node, int fd)
{
	const struct timespec mtime = node->mtime ? *node->mtime : (struct timespec){ 0 };
	uint64_t content = mix(node->mode & S_IFMT);
	struct stat seen = { 0 };
	struct fingerprint out;

	if (fd >= 0 && fstat(fd, &seen) == 0)
		content += mix(~(uint64_t)seen.st_size) + hash_file(fd);
	else if (node->data)
		content += mix(~node->size) + hash_bytes(node->data, (size_t)node->size, 0);
	snprintf(out.text, sizeof(out.text), "%0*" PRIx64 " %o %jd.%ld", CONTENT_DIGITS, content,
	         node->mode, (intmax_t)mtime.tv_sec, mtime.tv_nsec);
	return out;
}

static bool same_content(const char *a, const char *b)
{
	return strncmp(a, b, CONTENT_DIGITS) == 0;
}

static bool has_mode(const char *fingerprint, mode_t mode)
{
	return strtoul(fingerprint + CONTENT_DIGITS, NULL, 8) == mode;
}

static bool host_holds(int dir_fd, const char *name, const struct stat *host, const char *wanted)
{
	const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	AUTO_CLOSE int fd = S_ISREG(host->st_mode) ? openat(dir_fd, name, flags) : -1;
	char target[PATH_MAX];
	ssize_t size = readlinkat(dir_fd, name, target, sizeof(target));
	const struct tree_node node = { host->st_mode, .size = (uint64_t)size,
		                        .data = size < 0 ? NULL : target };

	return same_content(fingerprint_of(&node, fd).text, wanted);
}

static struct name inode_key(const struct stat *host)
{
	struct name key;

	snprintf(key.text, sizeof(key.text), "%jx/%jx", (uintmax_t)host->st_dev,
	         (uintmax_t)host->st_ino);
	return key;
}

static bool host_changed(const struct merge *merge, int dir_fd, const char *path,
                         const struct stat *host)
{
	const char *original = string_map_get(&merge->originals, path);
	const struct timespec *at = &host->st_ctim, *began = &merge->began;

	if (original)
		return !host_holds(dir_fd, basename(path), host, original);
	if (string_map_get(&merge->unlinked, inode_key(host).text))
		return false;
	return at->tv_sec != began->tv_sec ? at->tv_sec > began->tv_sec
	                                   : at->tv_nsec > began->tv_nsec;
}

void merge_add_original(struct merge *merge, const char *path, const struct tree_node *node, int fd)
{
	string_map_set(&merge->originals, path, fingerprint_of(node, fd).text);
}

bool merge_is_untouched(const struct merge *merge, const char *path, const struct tree_node *node,
                        int fd)
{
	const char *original = string_map_get(&merge->originals, path);

	return original &&
	       (S_ISDIR(node->mode) ? same_content(original, fingerprint_of(node, -1).text)
	                            : strcmp(original, fingerprint_of(node, fd).text) == 0);
}

static struct name unused_name(int dir_fd, const char *name)
{
	struct name unused;
	struct stat seen;

	snprintf(unused.text, sizeof(unused.text), "%.220s" CONFLICT_SUFFIX, name);
	for (unsigned i = 2; fstatat(dir_fd, unused.text, &seen, AT_SYMLINK_NOFOLLOW) == 0; i++)
		snprintf(unused.text, sizeof(unused.text), "%.220s" CONFLICT_SUFFIX "-%u", name, i);
	return unused;
}

static void report_conflict(const struct merge *merge, const char *path, const char *beside,
                            bool removed)
{
	notices_add(merge->notices, NOTICE_CONFLICT, NOTICE_NO_LIMIT,
	            "%.100s %s; the program's version is %.100s", path,
	            removed ? "was deleted on the host" : "also changed on the host and was kept",
	            beside);
}

/* Filling a large file takes time, in which the host's file may change. */
struct guarded_fill {
	const struct tree_node *node;
	int dir_fd;
	const char *name;
	struct stat host; /* zeroed if there was none */
	bool keeps_mode;  /* the host's, since the program did not change it */
	bool host_changed;
};

static int fill_and_look_again(void *context, int fd, struct error *err)
{
	struct guarded_fill *guard = context;
	struct stat now;

	if (guard->node->fill(guard->node->context, fd, err) < 0)
		return -1;
	if (guard->keeps_mode)
		fchmod(fd, guard->host.st_mode & ACCESSPERMS); /* FAT has no modes */
	guard->host_changed =
		fstatat(guard->dir_fd, guard->name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
		(now.st_ino != guard->host.st_ino || now.st_size != guard->host.st_size ||
	         memcmp(&now.st_ctim, &guard->host.st_ctim, sizeof(now.st_ctim)) != 0);
	return guard->host_changed ? error_set(err, ERROR_BUSY, "it changed on the host") : 0;
}

int merge_put(struct merge *merge, struct tree_writer *writer, int dir_fd, const char *path,
              const struct tree_node *node, int fd, struct error *err)
{
	const char *name = basename(path), *original = string_map_get(&merge->originals, path);
	struct guarded_fill guard = { node, dir_fd, name, .host_changed = false };
	struct tree_node guarded = *node;

	if (merge_is_untouched(merge, path, node, fd))
		return 0;

	const bool exists = fstatat(dir_fd, name, &guard.host, AT_SYMLINK_NOFOLLOW) == 0;
	if (exists ? !host_changed(merge, dir_fd, path, &guard.host) : !original) {
		if (guard.host.st_nlink > 1)
			string_map_set(&merge->unlinked, inode_key(&guard.host).text, "");
		guard.keeps_mode = original && has_mode(original, node->mode);
		guarded.fill = node->fill ? fill_and_look_again : NULL;
		guarded.context = &guard;
		int status = tree_writer_put(writer, dir_fd, name, &guarded, err);
		if (!guard.host_changed)
			return status;
	}

	const struct fingerprint program = fingerprint_of(node, fd);
	/* What comes with no descriptor, as from a server, has no mode of its own. */
	const bool only_touched = original && same_content(original, program.text) &&
	                          (fd < 0 || has_mode(original, node->mode));
	if (only_touched || (exists && host_holds(dir_fd, name, &guard.host, program.text)))
		return 0;

	const struct name beside = unused_name(dir_fd, name);
	if (tree_writer_put(writer, dir_fd, beside.text, node, err) < 0)
		return -1;
	report_conflict(merge, path, beside.text, original && !exists);
	return 0;
}

const char *merge_enter_directory(struct merge *merge, int dir_fd, const char *path)
{
	const char *name = basename(path);
	struct stat host;
	const bool exists = fstatat(dir_fd, name, &host, AT_SYMLINK_NOFOLLOW) == 0;

	/* Only paths that the host has, or had, are kept: a program's can have any length. */
	if (!exists && string_map_get(&merge->originals, path))
		string_map_set(&merge->directories, path, name);
	else if (exists && !S_ISDIR(host.st_mode) && host_changed(merge, dir_fd, path, &host))
		string_map_set(&merge->directories, path, unused_name(dir_fd, name).text);
	return string_map_get(&merge->directories, path) ?: name;
}

void merge_leave_directory(struct merge *merge, int dir_fd, const char *path)
{
	const char *name = string_map_get(&merge->directories, path);

	if (!name || (merge_is_untouched(merge, path, &(struct tree_node){ .mode = S_IFDIR }, -1) &&
	              unlinkat(dir_fd, name, AT_REMOVEDIR) == 0))
		return;
	if (strcmp(name, basename(path)) != 0)
		report_conflict(merge, path, name, false);
}

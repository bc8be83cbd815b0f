/* directory.c - a store in a directory: one file for each value.
 *
 * A value is written beside its name, synced and then renamed, so that no crash tears one. Syncs
 * are put off and done together, which lets the disk work on many files at once. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "snapshot/digest.h"
#include "snapshot/format.h"
#include "snapshot/store/store.h"

#define TEMPORARY_SUFFIX ".new"

enum { MAX_STAGED = 64 };

struct directory {
	int fd, locks_fd;
	struct arena arena; /* emptied by each sync */
	struct staged_value {
		int fd;
		const char *path, *final_path;
		bool locked;
	} staged[MAX_STAGED];
	size_t staged_count;
	struct strings touched; /* folders whose entries have changed */
};

static void touch(struct directory *dir, const char *folder)
{
	for (size_t i = 0; i < dir->touched.count; i++)
		if (strcmp(dir->touched.items[i], folder) == 0)
			return;
	strings_add(&dir->arena, &dir->touched, arena_text(&dir->arena, folder));
}

static int open_directory(struct store *store, struct error *err)
{
	struct directory *dir = store->state = arena_alloc(&store->arena, sizeof(*dir));

	dir->fd = dir->locks_fd = -1;
	if (file_make_dirs(AT_FDCWD, store->address.text, 0700, err) < 0)
		return -1;
	dir->fd = open(store->address.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return dir->fd < 0 ? error_errno(err, "open") : 0;
}

static void close_directory(struct store *store)
{
	struct directory *dir = store->state;

	for (size_t i = 0; i < dir->staged_count; i++) {
		unlinkat(dir->fd, dir->staged[i].path, 0);
		close(dir->staged[i].fd);
	}
	arena_free(&dir->arena);
	close_slot(&dir->locks_fd);
	close_slot(&dir->fd);
}

static int get_value(struct store *store, const char *folder, const char *name, struct buffer *out,
                     struct error *err)
{
	const struct directory *dir = store->state;
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = arena_format(&arena, "%s/%s", folder, name);
	AUTO_CLOSE int fd = openat(dir->fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? STORE_ABSENT : error_errno(err, "open %s", path);
	return file_read_fd(fd, STORE_MAX_BYTES, out, err) < 0 ? error_wrap(err, "%s", path) : 1;
}

/* Each lock is one byte of one file, which leaves nothing to clean up, and works over NFS. */
static int set_lock(struct store *store, const char *name, int command, short type,
                    struct error *err)
{
	struct directory *dir = store->state;
	struct digest digest = digest_of(name, strlen(name));
	struct cursor bytes = { .at = (const char *)digest.bytes, .left = DIGEST_SIZE };
	struct flock lock = { .l_type = type, .l_start = cursor_number(&bytes, 7), .l_len = 1 };

	if (dir->locks_fd < 0)
		dir->locks_fd = openat(dir->fd, "locks", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (dir->locks_fd < 0)
		return error_errno(err, "open locks");
	if (TEMP_FAILURE_RETRY(fcntl(dir->locks_fd, command, &lock)) == 0)
		return command != F_OFD_GETLK || lock.l_type != F_UNLCK;
	return errno == EAGAIN ? 0 : error_errno(err, "lock %s", name);
}

static int try_lock(struct store *store, const char *name, struct error *err)
{
	return set_lock(store, name, F_OFD_SETLK, F_WRLCK, err);
}

static int unlock(struct store *store, const char *name, struct error *err)
{
	return set_lock(store, name, F_OFD_SETLK, F_UNLCK, err) < 0 ? -1 : 0;
}

static int is_locked(struct store *store, const char *name, struct error *err)
{
	return set_lock(store, name, F_OFD_GETLK, F_WRLCK, err);
}

/* A nested folder has one writer at a time. In the others, a temporary file is locked for as long
 * as it has that name, which tells it from one that a killed writer left. */
static bool is_nested(const char *folder)
{
	return strchr(folder, '/');
}

static int commit_staged(struct store *store, struct error *err)
{
	struct directory *dir = store->state;

	for (size_t i = 0; i < dir->staged_count; i++)
		if (fdatasync(dir->staged[i].fd) < 0)
			return error_errno(err, "write %s", dir->staged[i].final_path);
	for (; dir->staged_count; dir->staged_count--) {
		const struct staged_value *temporary = &dir->staged[dir->staged_count - 1];
		if (renameat(dir->fd, temporary->path, dir->fd, temporary->final_path) < 0)
			return error_errno(err, "write %s", temporary->final_path);
		if (temporary->locked && unlock(store, temporary->path, err) < 0)
			return -1;
		close(temporary->fd);
	}
	return 0;
}

static int sync_directory(struct store *store, struct error *err)
{
	struct directory *dir = store->state;

	if (commit_staged(store, err) < 0)
		return -1;
	for (size_t i = 0; i < dir->touched.count; i++) {
		const char *folder = dir->touched.items[i];
		AUTO_CLOSE int fd = openat(dir->fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd < 0 ? errno != ENOENT : fsync(fd) < 0)
			return error_errno(err, "sync %s", folder);
	}
	dir->touched = (struct strings){ 0 };
	arena_free(&dir->arena);
	return 0;
}

static int create_temporary(struct directory *dir, const char *folder, const char *path,
                            struct error *err)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(dir->fd, path, flags, 0600);

	if (fd < 0 && errno == ENOENT) {
		if (file_make_dirs(dir->fd, folder, 0700, err) < 0)
			return -1;
		touch(dir, arena_format(&dir->arena, "%s/..", folder));
		touch(dir, ".");
		fd = openat(dir->fd, path, flags, 0600);
	}
	return fd < 0 ? error_errno(err, "create %s", path) : fd;
}

static int put_value(struct store *store, const char *folder, const char *name,
                     const struct buffer *value, struct error *err)
{
	struct directory *dir = store->state;
	struct staged_value temporary = { .final_path = arena_format(&dir->arena, "%s/%s", folder,
		                                                     name) };
	bool must_settle = dir->staged_count == MAX_STAGED;

	for (size_t i = 0; i < dir->staged_count; i++)
		must_settle |= strcmp(dir->staged[i].final_path, temporary.final_path) == 0;
	if (must_settle && commit_staged(store, err) < 0)
		return -1;

	temporary.path = arena_format(&dir->arena, "%s" TEMPORARY_SUFFIX, temporary.final_path);
	temporary.locked = !is_nested(folder);
	if (temporary.locked && set_lock(store, temporary.path, F_OFD_SETLKW, F_WRLCK, err) < 0)
		return -1;
	temporary.fd = create_temporary(dir, folder, temporary.path, err);
	if (temporary.fd < 0)
		return -1;
	dir->staged[dir->staged_count++] = temporary;
	touch(dir, folder);
	if (file_write_fd(temporary.fd, value->data, value->size) < 0)
		return error_errno(err, "write %s", temporary.final_path);
	sync_file_range(temporary.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

static int remove_value(struct store *store, const char *folder, const char *name,
                        struct error *err)
{
	struct directory *dir = store->state;
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = arena_format(&arena, "%s/%s", folder, name);

	if (unlinkat(dir->fd, path, 0) < 0 && errno != ENOENT)
		return error_errno(err, "remove %s", path);
	touch(dir, folder);
	if (is_nested(folder)) /* it goes with its last value */
		unlinkat(dir->fd, folder, AT_REMOVEDIR);
	return 0;
}

static int list_names(struct store *store, const char *folder, struct arena *arena,
                      struct strings *out, struct error *err)
{
	const struct directory *dir = store->state;
	AUTO_CLOSEDIR DIR *listing = file_open_dir(dir->fd, folder);

	if (!listing)
		return errno == ENOENT ? 0 : error_errno(err, "open %s", folder);
	for (struct dirent *entry; errno = 0, entry = file_next_entry(listing);)
		strings_add(arena, out, arena_text(arena, entry->d_name));
	return errno ? error_errno(err, "list %s", folder) : 0;
}

static int sweep_folder(struct store *store, const char *folder, struct error *err)
{
	const struct directory *dir = store->state;
	AUTO_ARENA struct arena arena = { 0 };
	struct strings names = { 0 };

	if (sync_directory(store, err) < 0 || list_names(store, folder, &arena, &names, err) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++) {
		if (fnmatch("*" TEMPORARY_SUFFIX, names.items[i], 0) != 0)
			continue;

		const char *path = arena_format(&arena, "%s/%s", folder, names.items[i]);
		int abandoned = try_lock(store, path, err);
		if (abandoned < 0)
			return -1;
		if (abandoned && (remove_value(store, folder, names.items[i], err) < 0 ||
		                  unlock(store, path, err) < 0))
			return -1;
	}
	if (is_nested(folder))
		unlinkat(dir->fd, folder, AT_REMOVEDIR);
	return 0;
}

static int swap_value(struct store *store, const char *folder, const char *name,
                      const struct buffer *old, const struct buffer *value, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer present = { 0 };
	const char *lock = arena_format(&arena, "%s/%s", folder, name);

	if (set_lock(store, lock, F_OFD_SETLKW, F_WRLCK, err) < 0)
		return -1;

	int found = get_value(store, folder, name, &present, err);
	if (found < 0)
		return -1;
	bool same = old ? found && buffer_equals(old, &present) : !found;
	if (same &&
	    (put_value(store, folder, name, value, err) < 0 || sync_directory(store, err) < 0))
		return -1;
	return unlock(store, lock, err) < 0 ? -1 : same;
}

const struct store_driver store_directory = {
	.open = open_directory,
	.close = close_directory,
	.get = get_value,
	.put = put_value,
	.swap = swap_value,
	.remove = remove_value,
	.list = list_names,
	.sweep = sweep_folder,
	.sync = sync_directory,
	.try_lock = try_lock,
	.unlock = unlock,
	.is_locked = is_locked,
};

/* sweep.c - deleting what no name, pin or running command needs any more. */
#include "image/sweep.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#include "base/file.h"
#include "base/sha256.h"
#include "base/tree.h"

struct sweep {
	struct arena arena;
	int store_fd;
	const char *no_grace;
	struct strings kept; /* texts that start with the digest of an image that stays */
};

typedef int sweep_step(struct sweep *sweep, int dir_fd, const char *name, struct error *err);

static int for_each(struct sweep *sweep, const char *path, sweep_step *step, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(sweep->store_fd, path);

	if (!dir)
		return errno == ENOENT ? 0 : error_errno(err, "list %s", path);
	for (struct dirent *entry; (entry = file_next_entry(dir));)
		if (step(sweep, dirfd(dir), entry->d_name, err) < 0)
			return error_wrap(err, "clean up %s", path);
	return 0;
}

const char *sweep_named_digest(struct arena *arena, int dir_fd, const char *link)
{
	char target[PATH_MAX] = { 0 };

	if (readlinkat(dir_fd, link, target, sizeof(target) - 1) < 0)
		return "";
	return arena_format(arena, "%.*s", SHA256_HEX_SIZE, basename(target));
}

static int keep_named(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	(void)err;
	strings_add(&sweep->arena, &sweep->kept, sweep_named_digest(&sweep->arena, dir_fd, name));
	return 0;
}

static int keep_pinned(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	if (faccessat(dir_fd, name, F_OK, 0) < 0 && errno == ENOENT)
		return tree_remove(dir_fd, name, err);
	strings_add(&sweep->arena, &sweep->kept, arena_text(&sweep->arena, name));
	return 0;
}

static int keep_recent(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	const char *no_grace = sweep->no_grace;
	struct stat info;

	(void)err;
	if (no_grace && strncmp(name, no_grace, strlen(no_grace)) == 0)
		return 0;
	if (strcmp(strchrnul(name, '.'), ".meta") == 0 && fstatat(dir_fd, name, &info, 0) == 0 &&
	    llabs(time(NULL) - info.st_mtime) < SWEEP_GRACE_S)
		strings_add(&sweep->arena, &sweep->kept, arena_text(&sweep->arena, name));
	return 0;
}

static int remove_unkept(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	for (size_t i = 0; i < sweep->kept.count; i++)
		if (strncmp(name, sweep->kept.items[i], SHA256_HEX_SIZE) == 0)
			return 0;
	return tree_remove(dir_fd, name, err);
}

/* Returns a descriptor that holds the lock, unless someone is using the directory. */
static int seize(int dir_fd, const char *name)
{
	AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 ? take_fd(&fd) : -1;
}

static int remove_abandoned(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	AUTO_CLOSE int lock = seize(dir_fd, name);

	(void)sweep;
	return lock < 0 ? 0 : tree_remove(dir_fd, name, err);
}

static bool is_stored(struct sweep *sweep, const char *file)
{
	struct arena *arena = &sweep->arena;
	bool found =
		faccessat(sweep->store_fd, arena_format(arena, "blobs/%s", file), F_OK, 0) == 0;

	for (size_t i = 0; !found && i < sweep->kept.count; i++) {
		const char *layer = arena_format(arena, "layers/%.*s/%s", SHA256_HEX_SIZE,
		                                 sweep->kept.items[i], file);
		found = faccessat(sweep->store_fd, layer, F_OK, 0) == 0;
	}
	return found;
}

/* Where FUSE cannot be used, the keeper unpacks NAME.sqsh to a directory of that name. */
static int remove_unpacked(struct sweep *sweep, int dir_fd, const char *name, struct error *err)
{
	static const char doomed[] = "removed.sqsh";

	if (strcmp(strchrnul(name, '.'), ".sqsh") != 0 || is_stored(sweep, name))
		return 0;
	AUTO_CLOSE int lock = seize(dir_fd, name);
	if (lock < 0)
		return 0;
	/* Renamed first, so that a half-deleted tree is never found under its name. */
	if (strcmp(name, doomed) != 0 && tree_remove(dir_fd, doomed, err) < 0)
		return -1;
	if (renameat(dir_fd, name, dir_fd, doomed) < 0)
		return error_errno(err, "remove %s", name);
	return tree_remove(dir_fd, doomed, err);
}

int sweep_store(const struct paths *paths, int store_fd, const char *no_grace, struct error *err)
{
	struct sweep sweep = { .store_fd = store_fd, .no_grace = no_grace };
	const struct {
		const char *dir;
		sweep_step *step;
	} passes[] = {
		{ "names", keep_named },
		{ "pins", keep_pinned },
		{ "blobs", keep_recent },
		{ "blobs", remove_unkept },
		{ "layers", remove_unkept },
		{ "tmp", remove_abandoned },
		{ arena_format(&sweep.arena, "%s/unpacked", paths->cache), remove_unpacked },
	};
	int status = 0;

	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(passes); i++)
		status = for_each(&sweep, passes[i].dir, passes[i].step, err);
	arena_free(&sweep.arena);
	return status;
}

void sweep_in_passing(const struct paths *paths, int store_fd)
{
	struct error left_for_prune;

	sweep_store(paths, store_fd, NULL, &left_for_prune);
}

int sweep_unlocked(const char *dir, struct error *err)
{
	return for_each(&(struct sweep){ .store_fd = AT_FDCWD }, dir, remove_abandoned, err);
}

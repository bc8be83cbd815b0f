/* layer_extract.c - putting the entries of one untrusted layer into a tree. */
#include "image/layer_extract.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/tree.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum { MAX_DEPTH = 128 };

struct layer_extract layer_extract_start(int root_fd, struct budget *budget)
{
	return (struct layer_extract){ .root_fd = root_fd, .budget = budget, .open_fd = -1 };
}

static void forget_open_directory(struct layer_extract *graft)
{
	free(graft->open_path);
	graft->open_path = NULL;
}

void layer_extract_free(struct layer_extract *graft)
{
	forget_open_directory(graft);
	close_slot(&graft->open_fd);
	tdestroy(graft->own, free);
}

/* Links give an entry many paths, but it has one directory and one name there. */
static char *key_of(int dir_fd, const char *name)
{
	struct stat dir = { 0 };
	char *key;

	fstat(dir_fd, &dir);
	if (asprintf(&key, "%llx/%s", (unsigned long long)dir.st_ino, name) < 0)
		abort();
	return key;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_own(const struct layer_extract *graft, int dir_fd, const char *name)
{
	AUTO_FREE char *key = key_of(dir_fd, name);

	return tfind(key, &graft->own, by_text) != NULL;
}

static void make_own(struct layer_extract *graft, int dir_fd, const char *name)
{
	char *key = key_of(dir_fd, name);
	char **kept = tsearch(key, &graft->own, by_text);

	if (!kept)
		abort();
	if (*kept != key)
		free(key);
}

/* Splits `path` at its last slash, and drops "." and doubled slashes. `dir` starts with ".". */
static int split_path(struct arena *arena, const char *path, const char **dir, const char **name,
                      struct error *err)
{
	AUTO_BUFFER struct buffer parent = { 0 };
	struct strings parts = { 0 };

	if (path[0] == '/')
		return error_set(err, ERROR_REFUSED,
		                 "an absolute path could lead outside the image");
	if (strlen(path) >= PATH_MAX - 2)
		return error_set(err, ERROR_REFUSED, "the path is longer than %d bytes",
		                 PATH_MAX - 3);
	strings_split(arena, &parts, path, "/");
	if (parts.count > MAX_DEPTH)
		return error_set(err, ERROR_REFUSED, "the path is more than %d directories deep",
		                 MAX_DEPTH);

	*name = "";
	buffer_add_text(&parent, ".");
	for (size_t i = 0; i < parts.count; i++) {
		if (strcmp(parts.items[i], "..") == 0)
			return error_set(err, ERROR_REFUSED,
			                 "a path with '..' could lead outside the image");
		if (strcmp(parts.items[i], ".") == 0)
			continue;
		if (**name)
			buffer_format(&parent, "/%s", *name);
		*name = parts.items[i];
	}
	*dir = arena_text(arena, parent.data);
	return 0;
}

static int fail_link_outside(const char *link, struct error *err)
{
	return error_set(err, ERROR_REFUSED,
	                 "it goes through the link %s, which leads outside the image", link);
}

static int ensure_directory(struct layer_extract *graft, int dir_fd, const char *name,
                            struct error *err)
{
	make_own(graft, dir_fd, name);
	if (mkdirat(dir_fd, name, 0700) < 0 || fchmodat(dir_fd, name, 0755, 0) < 0)
		return errno == EEXIST ? 0 : error_errno(err, "create directory %s", name);
	return budget_spend(graft->budget, 0, err);
}

/* Opens `path`, whose last name is in the directory dir_fd, and makes it if it is missing. */
static int enter_directory(struct layer_extract *graft, int dir_fd, const char *path,
                           struct error *err)
{
	const char *name = strrchr(path, '/') + 1;
	char first = 0;
	bool is_link = readlinkat(dir_fd, name, &first, 1) == 1;

	/* Later layers go through earlier ones' links, such as /var/run. No archiver writes an
	 * absolute link and then a file below it. */
	if (is_link && first == '/' && is_own(graft, dir_fd, name))
		return fail_link_outside(path + 2, err);
	if (!is_link && ensure_directory(graft, dir_fd, name, err) < 0)
		return -1;

	int fd = file_open_in_root(graft->root_fd, path, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0 && is_link && errno == ENOENT)
		return fail_link_outside(path + 2, err);
	return fd < 0 ? error_errno(err, "open directory %s", path + 2) : fd;
}

static int open_directory(struct layer_extract *graft, struct arena *arena, const char *path,
                          struct error *err)
{
	forget_open_directory(graft);
	close_slot(&graft->open_fd);
	graft->open_fd = openat(graft->root_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (graft->open_fd < 0)
		return error_errno(err, "open the image's root");

	for (const char *end = path + 1; *end;) {
		AUTO_CLOSE int parent_fd = take_fd(&graft->open_fd);
		end = strchrnul(end + 1, '/');
		graft->open_fd = enter_directory(
			graft, parent_fd, arena_copy(arena, path, (size_t)(end - path)), err);
		if (graft->open_fd < 0)
			return -1;
	}
	graft->open_path = strdup(path);
	return 0;
}

int layer_extract_locate(struct layer_extract *graft, struct arena *arena, const char *path,
                         struct place *out, struct error *err)
{
	const char *dir = "";

	if (split_path(arena, path, &dir, &out->name, err) < 0)
		return -1;
	if ((!graft->open_path || strcmp(graft->open_path, dir) != 0) &&
	    open_directory(graft, arena, dir, err) < 0)
		return -1;
	out->dir_fd = graft->open_fd;
	return 0;
}

/* A whiteout hides nothing of its own layer, whether that came before it or comes after. */
static int remove_earlier(void *context, const struct tree_entry *entry, struct error *err)
{
	if (strcmp(entry->name, ".") == 0 || is_own(context, entry->dir_fd, entry->name))
		return 0;
	return tree_remove(entry->dir_fd, entry->name, err) < 0 ? -1 : TREE_SKIP;
}

int layer_extract_whiteout(struct layer_extract *graft, const struct place *place,
                           struct error *err)
{
	const struct tree_visitor visitor = { .enter = remove_earlier, .context = graft };

	if (strncmp(place->name, WHITEOUT, strlen(WHITEOUT)) != 0)
		return 0;

	const char *hidden = place->name + strlen(WHITEOUT);
	if (!*hidden || strcmp(hidden, ".") == 0 || strcmp(hidden, "..") == 0)
		return error_set(err, ERROR_REFUSED,
		                 "a whiteout must name a file of its directory");
	if (strcmp(place->name, OPAQUE) == 0)
		hidden = ".";
	forget_open_directory(graft);
	return tree_walk(place->dir_fd, hidden, &visitor, err) < 0 && err->errnum != ENOENT ? -1
	                                                                                    : 1;
}

static int vacate(struct layer_extract *graft, const struct place *place, struct error *err)
{
	struct stat there;

	if (!*place->name)
		return error_set(err, ERROR_INVALID, "the root must be a directory");
	make_own(graft, place->dir_fd, place->name);
	if (fstatat(place->dir_fd, place->name, &there, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "create it");
	if (!S_ISREG(there.st_mode))
		forget_open_directory(graft);
	return tree_remove(place->dir_fd, place->name, err);
}

/* Every file will belong to the program, and must be readable to be packed. No setuid is kept. */
int layer_extract_directory(struct layer_extract *graft, const struct place *place, mode_t mode,
                            struct error *err)
{
	struct stat there;

	if (!*place->name)
		return 0;
	if (fstatat(place->dir_fd, place->name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(there.st_mode))
		make_own(graft, place->dir_fd, place->name);
	else if (vacate(graft, place, err) < 0)
		return -1;
	else if (mkdirat(place->dir_fd, place->name, 0700) < 0)
		return error_errno(err, "create it");
	if (fchmodat(place->dir_fd, place->name, (mode & 01777) | S_IRWXU, 0) < 0)
		return error_errno(err, "set its mode");
	return 0;
}

int layer_extract_file(struct layer_extract *graft, const struct place *place, mode_t mode,
                       struct error *err)
{
	if (vacate(graft, place, err) < 0)
		return -1;

	AUTO_CLOSE int fd =
		openat(place->dir_fd, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, (mode & 0777) | S_IRUSR) < 0)
		return error_errno(err, "create it");
	return take_fd(&fd);
}

int layer_extract_fifo(struct layer_extract *graft, const struct place *place, struct error *err)
{
	if (vacate(graft, place, err) < 0)
		return -1;
	return mkfifoat(place->dir_fd, place->name, 0600) < 0 ? error_errno(err, "create it") : 0;
}

/* How far above its own directory a relative link's target reaches, at its highest. */
static int climb_of(const char *target)
{
	int height = 0, highest = 0;

	for (const char *at = target; *at; at += strspn(at, "/")) {
		size_t size = strcspn(at, "/");
		if (size == 2 && strncmp(at, "..", 2) == 0)
			height++;
		else if (size > 1 || *at != '.')
			height--;
		highest = height > highest ? height : highest;
		at += size;
	}
	return highest;
}

static bool climbs_out(const struct layer_extract *graft, int dir_fd, const char *target)
{
	AUTO_BUFFER struct buffer up = { 0 };
	struct stat root, reached;

	buffer_add_text(&up, ".");
	for (int left = target[0] == '/' ? 0 : climb_of(target); left > 0; left--) {
		if (fstat(graft->root_fd, &root) < 0 || fstatat(dir_fd, up.data, &reached, 0) < 0 ||
		    reached.st_ino == root.st_ino)
			return true;
		buffer_add_text(&up, "/..");
	}
	return false;
}

int layer_extract_symlink(struct layer_extract *graft, const struct place *place,
                          const char *target, struct error *err)
{
	if (climbs_out(graft, place->dir_fd, target))
		return error_set(err, ERROR_REFUSED,
		                 "it is a link to %.200s, which is outside the image", target);
	if (vacate(graft, place, err) < 0)
		return -1;
	return symlinkat(target, place->dir_fd, place->name) < 0 ? error_errno(err, "create it")
	                                                         : 0;
}

int layer_extract_hard_link(struct layer_extract *graft, const struct place *place,
                            const char *target, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *dir = "", *name = "";
	struct stat wanted, there;

	if (split_path(&arena, target, &dir, &name, err) < 0)
		return error_wrap(err, "hard link to %.200s", target);
	AUTO_CLOSE int dir_fd = file_open_in_root(graft->root_fd, dir, O_PATH | O_DIRECTORY, 0);
	if (dir_fd < 0 || fstatat(dir_fd, name, &wanted, AT_SYMLINK_NOFOLLOW) < 0)
		return error_set(err, ERROR_REFUSED,
		                 "it is a hard link to %.200s, which is outside the image", target);

	/* tar writes a link to itself for a file that it was given twice. */
	if (fstatat(place->dir_fd, place->name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
	    there.st_ino == wanted.st_ino) {
		make_own(graft, place->dir_fd, place->name);
		return 0;
	}
	if (vacate(graft, place, err) < 0)
		return -1;
	if (linkat(dir_fd, name, place->dir_fd, place->name, 0) < 0)
		return error_errno(err, "link it to %.200s", target);
	return 0;
}

/* skeleton.c - the topmost layer of the root.
 *
 * A directory here would hide a link of the same name below, such as /bin, and lend its mode to
 * the image's. So each path is first followed through the layers, as the program will follow it. */
#include "jail/setup/skeleton.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tree.h"
#include "jail/setup/identity.h"

enum { MAX_LINKS = 40, MAX_KEPT_BYTES = 1 << 20 };

/* A walk along one path. `done` has no link in it, and starts with a slash unless it is empty. */
struct walk {
	struct jail *jail;
	const char *done, *rest;
	int links;
};

static const char *in_skeleton(struct jail *jail, const char *path)
{
	return arena_format(&jail->arena, "generated/root%s", path);
}

/* Returns the stage's path of what the topmost layer has at `path`, or NULL. A layer counts only
 * if no link lies on the way, since the link could lead to the host. */
static const char *look_up(struct jail *jail, const char *path, struct stat *out)
{
	const struct strings *layers = &jail->setup.layer_dirs;

	for (size_t i = 0; i <= layers->count; i++) {
		const char *found = arena_format(&jail->arena, "%s%s",
		                                 i ? layers->items[i - 1] : "generated/root", path);
		AUTO_CLOSE int fd = file_open_beneath(AT_FDCWD, found, O_PATH | O_NOFOLLOW, 0);
		if (fd >= 0 && fstat(fd, out) == 0)
			return S_ISCHR(out->st_mode) ? NULL : found; /* a whiteout */
	}
	return NULL;
}

static int follow(struct walk *walk, const char *link, struct error *err)
{
	char target[PATH_MAX];
	ssize_t size = readlink(link, target, sizeof(target));

	if (size <= 0 || ++walk->links > MAX_LINKS)
		return error_set(err, ERROR_INVALID, "the image has a loop of links there");
	walk->rest = arena_format(&walk->jail->arena, "%.*s/%s", (int)size, target, walk->rest);
	walk->done = *target == '/' ? "" : walk->done;
	return 0;
}

/* Takes the next name of the path. `last_type` is what to make of the last one if it is missing. */
static int step(struct walk *walk, mode_t last_type, struct error *err)
{
	struct arena *arena = &walk->jail->arena;
	const char *name = arena_copy(arena, walk->rest, strcspn(walk->rest, "/"));
	const char *path = arena_format(arena, "%s/%s", walk->done, name);
	struct stat found;

	walk->rest += strlen(name);
	walk->rest += strspn(walk->rest, "/");
	if (!*name || strcmp(name, ".") == 0)
		return 0;
	if (strcmp(name, "..") == 0) {
		const char *slash = strrchr(walk->done, '/');
		walk->done =
			slash ? arena_copy(arena, walk->done, (size_t)(slash - walk->done)) : "";
		return 0;
	}
	const char *below = look_up(walk->jail, path, &found);
	if (below && S_ISLNK(found.st_mode))
		return follow(walk, below, err);
	walk->done = path;
	if (below && !S_ISDIR(found.st_mode))
		return *walk->rest ? error_set(err, ERROR_INVALID, "%s is a file", path) : 0;

	const char *made = in_skeleton(walk->jail, path);
	int status = !below && !*walk->rest && last_type == S_IFREG
	                     ? mknod(made, S_IFREG | 0644, 0)
	                     : mkdir(made, below ? (found.st_mode & 01777) | S_IRWXU : 0755);
	return status < 0 && errno != EEXIST ? error_errno(err, "create %s", path) : 0;
}

/* Makes sure that the root has `path`, and returns it with no link in it. */
static const char *provide(struct jail *jail, const char *path, mode_t type, struct error *err)
{
	struct walk walk = { .jail = jail, .done = "", .rest = path };

	while (*walk.rest)
		if (step(&walk, type, err) < 0)
			return NULL;
	return walk.done;
}

static int lay_file(struct jail *jail, const struct inner_file *file, struct error *err)
{
	AUTO_BUFFER struct buffer content = { 0 };
	const char *name = strrchr(file->path, '/');
	struct stat found;

	if (!file->text)
		return provide(jail, file->path, S_IFDIR, err) ? 0 : -1;
	if (!name)
		return error_set(err, ERROR_INVALID, "the path must be absolute");
	/* Most files have a neighbour that was laid already, and then no link lies on the way. */
	AUTO_CLOSE int near_fd =
		file->keep_content || file->is_link
			? -1
			: file_open_beneath(AT_FDCWD, in_skeleton(jail, file->path),
	                                    O_WRONLY | O_CREAT | O_TRUNC, 0644);
	if (near_fd >= 0)
		return file_write_fd(near_fd, file->text, strlen(file->text)) < 0
		               ? error_errno(err, "write")
		               : 0;

	const char *parent = arena_copy(&jail->arena, file->path, (size_t)(name - file->path));
	const char *dir = provide(jail, parent, S_IFDIR, err);
	if (!dir)
		return -1;

	const char *path = arena_format(&jail->arena, "%s%s", dir, name);
	if (file->is_link)
		return symlink(file->text, in_skeleton(jail, path)) < 0 ? error_errno(err, "link")
		                                                        : 0;

	const char *below = file->keep_content ? look_up(jail, path, &found) : NULL;
	buffer_add_text(&content, file->text);
	if (below && S_ISREG(found.st_mode) &&
	    file_read(AT_FDCWD, below, MAX_KEPT_BYTES, &content, err) < 0)
		return -1;

	AUTO_CLOSE int fd =
		open(in_skeleton(jail, path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || file_write_fd(fd, content.data, content.size) < 0)
		return error_errno(err, "write");
	return 0;
}

static int fill(struct jail *jail, struct error *err)
{
	/* Made outright: whatever the image has under these names must not be followed. */
	static const char *const fixed[] = { "dev", "root", "root/proc", "root/dev" };
	const struct spec *spec = jail->spec;

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (mkdirat(jail->generated_fd, fixed[i], 0755) < 0)
			return error_errno(err, "create %s", fixed[i]);
	if (mkdirat(jail->generated_fd, skeleton_code_dir(jail), 0755) < 0)
		return error_errno(err, "create " SPEC_CODE_DIR);
	for (size_t i = 0; i < spec->files.count; i++)
		if (lay_file(jail, &spec->files.items[i], err) < 0)
			return error_wrap(err, "provide %s", spec->files.items[i].path);
	for (size_t i = 0; i < spec->mounts.count; i++) {
		const struct mount_point *point = &spec->mounts.items[i];
		if (!provide(jail, point->target, point->is_file ? S_IFREG : S_IFDIR, err))
			return error_wrap(err, "mount on %s", point->target);
	}
	return 0;
}

int skeleton_build(struct jail *jail, struct error *err)
{
	const struct strings *layers = &jail->setup.layer_dirs;
	struct stat top;

	/* This waits for the image's server. Until it has answered, a FUSE root has no mode. */
	for (size_t i = 0; i < layers->count; i++)
		if (stat(layers->items[i], &top) < 0)
			return error_errno(err, "read %s", jail->spec->layers.items[i]);
	if (mount("generated", "generated", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") < 0) {
		error_errno(err, "mount a tmpfs");
		return error_remedy(err, "run `tuckbox doctor`");
	}
	jail->generated_fd = open("generated", O_PATH | O_CLOEXEC);
	identity_create_as(jail->setup.host_id);
	int status = fill(jail, err);
	identity_create_as(0);
	return status;
}

bool skeleton_restore(const struct jail *jail)
{
	const char *code = skeleton_code_dir(jail);
	AUTO_CLOSE int parent_fd =
		openat(jail->generated_fd, jail->spec->hide_code ? "." : "dev", O_PATH | O_CLOEXEC);
	struct error ignored;

	if (jail->renamed || tree_remove(parent_fd, basename(code), &ignored) < 0)
		return false;
	/* A new directory, since a caller may still have the old one open. */
	identity_create_as(jail->setup.host_id);
	return mkdirat(jail->generated_fd, code, 0755) == 0;
}

void skeleton_rename(struct jail *jail, const char *hostname)
{
	AUTO_CLOSE int name_fd =
		file_open_beneath(jail->generated_fd, "root/etc/hostname", O_WRONLY | O_TRUNC, 0);
	AUTO_CLOSE int hosts_fd =
		file_open_beneath(jail->generated_fd, "root/etc/hosts", O_WRONLY | O_APPEND, 0);

	jail->renamed = true;
	dprintf(name_fd, "%s\n", hostname);
	dprintf(hosts_fd, SPEC_HOSTNAME_ADDRESS "\t%s\n", hostname);
}

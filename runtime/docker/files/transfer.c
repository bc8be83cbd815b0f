/* transfer.c - describing, packing and unpacking a container's files. */
#include "docker/files/transfer.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/files/image_root.h"
#include "docker/files/inside.h"
#include "docker/files/tar.h"
#include "docker/notation.h"
#include "files/inner_path.h"

enum { MAX_LINK_HOPS = 40 };

struct operation {
	const struct container *container;
	json_t *(*work)(const struct operation *operation, struct error *err);
	const char *path, *archived_name;
	int spool_fd, root_fd;
	const struct strings *left_out;
};

const char *path_base(struct arena *arena, const char *path)
{
	const char *name = basename(arena_text(arena, path));

	return *name == '/' || strcmp(name, "..") == 0 ? "." : name;
}

const char *path_parent(struct arena *arena, const char *path)
{
	return dirname(arena_text(arena, path));
}

int transfer_spool(const struct store *store, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *path = arena_format(&arena, "%s/spool.XXXXXX", store->path);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "create a file in %s", store->path);
	unlink(path);
	return fd;
}

static int open_path(const struct operation *operation, const char *path, int flags,
                     struct error *err)
{
	int fd = file_open_in_root(operation->root_fd, path, O_PATH | flags, 0);

	if (fd >= 0)
		return fd;
	if (errno != ENOENT && errno != ENOTDIR)
		return error_errno(err, "open %.400s in container %s", operation->path,
		                   operation->container->name);
	return error_set(err, ERROR_NOT_FOUND, "Could not find the file %.400s in container %s",
	                 operation->path, operation->container->name);
}

/* Where a chain of links ends, whether or not anything is there. */
static const char *link_target(const struct operation *operation, struct arena *arena)
{
	const char *path = arena_format(arena, "/%s", operation->path);

	for (int hops = 0; hops < MAX_LINK_HOPS; hops++) {
		AUTO_CLOSE int fd =
			file_open_in_root(operation->root_fd, path, O_PATH | O_NOFOLLOW, 0);
		char target[PATH_MAX] = "";

		if (fd < 0 || readlinkat(fd, "", target, sizeof(target) - 1) < 0)
			break;
		path = arena_format(arena, "%s/%s", *target == '/' ? "" : path_parent(arena, path),
		                    target);
	}
	return inner_path_resolve(arena, path);
}

static json_t *describe(const struct operation *operation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int fd = open_path(operation, operation->path, O_NOFOLLOW, err);
	struct stat info = { 0 };

	if (fd < 0)
		return NULL;
	fstat(fd, &info);

	bool is_link = S_ISLNK(info.st_mode);
	json_int_t kind = S_ISDIR(info.st_mode) ? GO_MODE_DIR : is_link ? GO_MODE_SYMLINK : 0;
	return json_pack(
		"{so sI sI ss so}", "name", document_string(path_base(&arena, operation->path)),
		"size", (json_int_t)info.st_size, "mode", kind | (info.st_mode & 0777), "mtime",
		time_format((int64_t)(uint32_t)info.st_mtime * NS_PER_SECOND).text, "linkTarget",
		document_string(is_link ? link_target(operation, &arena) : ""));
}

static json_t *pack(const struct operation *operation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *found = describe(operation, err);
	const char *name = path_base(&arena, operation->path);
	bool is_dir = document_integer(found, "mode") & GO_MODE_DIR;
	const char *dir = is_dir ? operation->path : path_parent(&arena, operation->path);
	AUTO_CLOSE int dir_fd = found ? open_path(operation, dir, O_DIRECTORY, err) : -1;

	if (dir_fd < 0 || tar_pack(dir_fd, is_dir ? "." : name, operation->archived_name ?: name,
	                           operation->spool_fd, err) < 0)
		return NULL;
	return json_incref(found);
}

static json_t *pack_root(const struct operation *operation, struct error *err)
{
	return tar_pack_root(operation->root_fd, operation->left_out, operation->spool_fd, err) < 0
	               ? NULL
	               : json_object();
}

static json_t *unpack(const struct operation *operation, struct error *err)
{
	AUTO_CLOSE int fd = open_path(operation, operation->path, 0, err);
	struct stat info;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &info) < 0 || !S_ISDIR(info.st_mode)) {
		error_set(err, ERROR_INVALID, "extraction point is not a directory");
		return NULL;
	}
	if (tar_unpack(operation->spool_fd, operation->root_fd, operation->path, LINKS_IN_ROOT,
	               NULL, err) == 0)
		return json_object();
	if (err->errnum == EROFS)
		error_set(err, ERROR_REFUSED, "container rootfs or volume is marked read-only");
	return NULL;
}

static json_t *perform(const void *context, const struct sandbox *sandbox, struct error *err)
{
	struct operation operation = *(const struct operation *)context;

	operation.root_fd = sandbox->root_fd;
	return operation.work(&operation, err);
}

static json_t *enter_container(struct operation operation, struct error *err)
{
	const struct inside_task task = { perform, &operation, .freezes = operation.spool_fd >= 0 };

	if (!*operation.path) {
		error_set(err, ERROR_INVALID, "bad parameter: path cannot be empty");
		return NULL;
	}
	lseek(operation.spool_fd, 0, SEEK_SET);

	json_t *report = inside_run(operation.container, &task, err);
	lseek(operation.spool_fd, 0, SEEK_SET);
	return report;
}

json_t *transfer_stat(const struct container *container, const char *path, struct error *err)
{
	return enter_container((struct operation){ container, describe, path, .spool_fd = -1 },
	                       err);
}

json_t *transfer_out(const struct container *container, const char *path, const char *archived_name,
                     int spool_fd, struct error *err)
{
	return enter_container(
		(struct operation){ container, pack, path, archived_name, .spool_fd = spool_fd },
		err);
}

int transfer_in(const struct container *container, const char *path, int spool_fd,
                struct error *err)
{
	json_auto_t *report = enter_container(
		(struct operation){ container, unpack, path, .spool_fd = spool_fd }, err);

	return report ? 0 : -1;
}

int transfer_export(const struct container *container, int spool_fd, struct error *err)
{
	struct arena *arena = &container->store->arena;
	struct strings generated = { 0 };
	struct plan plan;

	if (image_root_plan(container, &plan, err) < 0)
		return -1;
	strings_split(arena, &generated, "/.tuckbox-image /etc/resolv.conf " SPEC_CODE_DIR, " ");
	for (size_t i = 0; i < plan.spec.files.count; i++)
		strings_add(arena, &generated, plan.spec.files.items[i].path);

	json_auto_t *report =
		enter_container((struct operation){ container, pack_root, "/", .spool_fd = spool_fd,
	                                            .left_out = &generated },
	                        err);
	return report ? 0 : -1;
}

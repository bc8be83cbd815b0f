/* transfer.c - working on a container's files, in a child that joins its user namespace. */
#include "docker/files/transfer.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/file.h"
#include "docker/container/control.h"
#include "docker/container/owner.h"
#include "docker/files/tar.h"
#include "docker/notation.h"
#include "files/inner_path.h"

enum { MAX_LINK_HOPS = 40, OPERATION_REPORT = 1 };

struct operation {
	const struct container *container;
	json_t *(*work)(const struct operation *operation, struct error *err);
	const char *path, *archived_name;
	int spool_fd, root_fd;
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
	               err) == 0)
		return json_object();
	if (err->errnum == EROFS)
		error_set(err, ERROR_REFUSED, "container rootfs or volume is marked read-only");
	return NULL;
}

static void work_inside(const struct operation *operation, const struct sandbox *sandbox,
                        int channel)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error err;
	json_auto_t *report =
		owner_become(sandbox, &err) < 0 ? NULL : operation->work(operation, &err);

	if (!report) {
		channel_send_error(channel, &err);
		return;
	}
	document_dump(&text, report, 0);
	channel_send(channel, OPERATION_REPORT, text.data, text.size, &err);
}

static json_t *fork_operation(const struct operation *operation, const struct sandbox *sandbox,
                              struct error *err)
{
	AUTO_MESSAGE struct message report = { 0 };
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return NULL;

	AUTO_CLOSE int ours = ends[0];
	pid_t child = fork();
	if (child == 0) {
		work_inside(operation, sandbox, ends[1]);
		_exit(0);
	}
	int status = child < 0 ? error_errno(err, "start a process") : 0;
	close(ends[1]);
	if (status == 0) {
		status = channel_expect(ours, OPERATION_REPORT, 0, &report, err);
		waitpid(child, NULL, 0);
	}
	return status < 0 ? NULL : json_loadb(report.body.data, report.body.size, 0, NULL);
}

static json_t *enter_container(struct operation operation, struct error *err)
{
	AUTO_CLOSE int monitor = -1; /* declared first, so that it is closed last */
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	struct command main;

	if (!*operation.path) {
		error_set(err, ERROR_INVALID, "bad parameter: path cannot be empty");
		return NULL;
	}
	monitor = control_borrow(operation.container, true, &sandbox, &main, err);
	if (monitor < 0 || (operation.spool_fd >= 0 && sandbox_freeze(&sandbox, true, err) < 0))
		return NULL;
	operation.root_fd = sandbox.root_fd;
	lseek(operation.spool_fd, 0, SEEK_SET);

	json_t *report = fork_operation(&operation, &sandbox, err);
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

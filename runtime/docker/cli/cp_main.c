/* cp_main.c - tuckbox-docker-cp follow|keep SOURCE DESTINATION: the work of `docker cp`.
 * With export CONTAINER, that of `docker export`. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/files/tar.h"
#include "docker/files/transfer.h"
#include "files/host_path.h"

#define FROM_DAEMON "Error response from daemon"

enum found { FOUND_NOTHING, FOUND_FILE, FOUND_DIR };

/* One end of a copy: a path of the host, or of `container` if that has an id. */
struct end {
	struct container container;
	const char *path;
	enum found found;
};

struct copy {
	struct store store;
	struct end from, to;
	const char *to_dir, *name; /* the source becomes to_dir/name */
	int spool_fd;
};

/* A host path with a colon in it starts with a slash or a dot. */
static bool names_container(const char *text)
{
	return strchr(text, ':') && !strchr("/.", *text);
}

static int open_end(struct store *store, const char *text, struct end *end, struct error *err)
{
	const char *colon = strchr(text, ':');

	end->path = names_container(text) ? colon + 1 : text;
	if (end->path == text ||
	    container_find(store, arena_copy(&store->arena, text, (size_t)(colon - text)),
	                   &end->container, err) == 0)
		return 0;
	return error_wrap(err, FROM_DAEMON);
}

static int look_in_container(struct arena *arena, struct end *end, bool follows, struct error *err)
{
	json_auto_t *info = transfer_stat(&end->container, end->path, err);
	json_int_t mode = document_integer(info, "mode");

	if (!info)
		return error_wrap(err, FROM_DAEMON);
	if (follows && (mode & GO_MODE_SYMLINK)) {
		end->path = arena_text(arena, document_text(info, "linkTarget"));
		return look_in_container(arena, end, false, err);
	}
	end->found = mode & GO_MODE_DIR ? FOUND_DIR : FOUND_FILE;
	return 0;
}

/* With `follows`, the path of a link is replaced by where it leads. */
static int look(struct arena *arena, struct end *end, bool follows, struct error *err)
{
	struct stat info;

	if (end->container.id)
		return look_in_container(arena, end, follows, err);
	if (lstat(end->path, &info) < 0) {
		error_errno(err, "lstat %s", end->path);
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM;
		return -1;
	}
	AUTO_FREE char *target =
		follows && S_ISLNK(info.st_mode) ? realpath(end->path, NULL) : NULL;
	if (target) {
		end->path = arena_text(arena, target);
		return look(arena, end, false, err);
	}
	end->found = S_ISDIR(info.st_mode) ? FOUND_DIR : FOUND_FILE;
	return 0;
}

/* As with cp -r: into a directory that exists, and otherwise under the destination's own name. */
static int choose_place(struct copy *copy, bool follows, struct error *err)
{
	struct arena *arena = &copy->store.arena;
	struct end *to = &copy->to;

	copy->name = path_base(arena, copy->from.path);
	if (strcmp(copy->from.path, "-") != 0 && look(arena, &copy->from, follows, err) < 0)
		return -1;
	if (strcmp(to->path, "-") == 0 && !to->container.id)
		return 0;
	if (!to->container.id && host_path_check(to->path, err) < 0)
		return -1;
	if (look(arena, to, true, err) < 0 && err->kind != ERROR_NOT_FOUND)
		return -1;
	copy->to_dir = to->path;
	if (to->found == FOUND_DIR)
		return 0;
	if (copy->from.found == FOUND_NOTHING)
		return error_set(err, ERROR_INVALID, "destination \"%s\" must be a directory",
		                 to->path);
	if (to->found == FOUND_FILE && copy->from.found == FOUND_DIR)
		return error_set(err, ERROR_INVALID, "cannot copy directory");
	if (copy->from.found == FOUND_FILE && *to->path && strchr(to->path, '\0')[-1] == '/')
		return error_set(err, ERROR_INVALID, "no such directory");
	copy->to_dir = path_parent(arena, to->path);
	copy->name = path_base(arena, to->path);
	return 0;
}

static int pass_through(int from_fd, int to_fd, struct error *err)
{
	char chunk[1 << 16];

	for (uint64_t total = 0; total <= TAR_MAX_BYTES;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from_fd, chunk, sizeof(chunk)));
		if (got <= 0 || file_write_fd(to_fd, chunk, (size_t)got) < 0)
			return got == 0 ? 0 : error_errno(err, "copy the archive");
		total += (uint64_t)got;
	}
	return error_set(err, ERROR_REFUSED, "an archive is at most %d GiB",
	                 (int)(TAR_MAX_BYTES >> 30));
}

static int open_host_dir(const char *path, struct error *err)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		return error_set(err, ERROR_INVALID,
		                 "invalid output path: directory \"%s\" does not exist", path);
	return fd < 0 ? error_errno(err, "open %s", path) : fd;
}

static int fill_spool(struct copy *copy, struct error *err)
{
	struct arena *arena = &copy->store.arena;
	const struct end *from = &copy->from;
	bool is_dir = from->found == FOUND_DIR;

	if (from->container.id) {
		json_auto_t *info =
			transfer_out(&from->container, from->path, copy->name, copy->spool_fd, err);
		return info ? 0 : error_wrap(err, FROM_DAEMON);
	}
	if (from->found == FOUND_NOTHING)
		return pass_through(STDIN_FILENO, copy->spool_fd, err);

	AUTO_CLOSE int dir_fd =
		open_host_dir(is_dir ? from->path : path_parent(arena, from->path), err);
	if (dir_fd < 0)
		return -1;
	return tar_pack(dir_fd, is_dir ? "." : path_base(arena, from->path), copy->name,
	                copy->spool_fd, err);
}

static int empty_spool(const struct copy *copy, struct error *err)
{
	if (copy->to.container.id)
		return transfer_in(&copy->to.container, copy->to_dir, copy->spool_fd, err) < 0
		               ? error_wrap(err, FROM_DAEMON)
		               : 0;
	if (!copy->to_dir)
		return pass_through(copy->spool_fd, STDOUT_FILENO, err);

	AUTO_CLOSE int dir_fd = open_host_dir(copy->to_dir, err);
	return dir_fd < 0 ? -1 : tar_unpack(copy->spool_fd, dir_fd, ".", LINKS_REFUSED, NULL, err);
}

static int run(struct copy *copy, char *const *argv, struct error *err)
{
	if (names_container(argv[1]) == names_container(argv[2]))
		return error_set(err, ERROR_INVALID, "%s",
		                 names_container(argv[1])
		                         ? "copying between containers is not supported"
		                         : "must specify at least one container source");
	if (container_store_open(&copy->store, err) < 0 ||
	    open_end(&copy->store, argv[1], &copy->from, err) < 0 ||
	    open_end(&copy->store, argv[2], &copy->to, err) < 0 ||
	    choose_place(copy, strcmp(argv[0], "follow") == 0, err) < 0 ||
	    (copy->spool_fd = transfer_spool(&copy->store, err)) < 0 || fill_spool(copy, err) < 0)
		return -1;
	return empty_spool(copy, err);
}

static int export(struct copy *copy, const char *name, struct error *err)
{
	struct container *container = &copy->from.container;

	if (container_store_open(&copy->store, err) < 0 ||
	    (copy->spool_fd = transfer_spool(&copy->store, err)) < 0)
		return -1;
	if (container_find(&copy->store, name, container, err) < 0 ||
	    transfer_export(container, copy->spool_fd, err) < 0)
		return error_wrap(err, FROM_DAEMON);
	return pass_through(copy->spool_fd, STDOUT_FILENO, err);
}

int main(int argc, char **argv)
{
	static struct copy copy;
	struct error err;

	copy.from.container = copy.to.container = CONTAINER_NONE;
	if (argc != 3 && argc != 4)
		error_set(&err, ERROR_INVALID, "this program is started by `tuckbox docker cp`");
	else if ((argc == 3 ? export(&copy, argv[2], &err) : run(&copy, argv + 1, &err)) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.text);
	return 1;
}

/* session_files.c - the files of a session's workspace, during one turn. */
#include "engine/session_files.h"

#include <libgen.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/json.h"
#include "base/tree.h"
#include "engine/route.h"

/* No program runs, so any image will do. */
static int choose_image(struct arena *arena, const struct settings *settings,
                        struct request *request, struct error *err)
{
	struct images images = { 0 };
	struct image image;

	if (request->image)
		return 0;
	request->image = "bash";
	if (catalog_find(arena, &settings->paths, request->image, &image, err) == 0)
		return 0;
	if (catalog_list(arena, &settings->paths, &images, err) < 0)
		return -1;
	for (size_t i = 0; i < images.count; i++)
		if (catalog_find(arena, &settings->paths, images.items[i].name, &image, err) == 0)
			request->image = images.items[i].name;
	return 0;
}

int session_files_open(struct arena *arena, const struct run *run, enum session_absence absence,
                       struct session_files *out, struct error *err)
{
	struct request request = *run->request;
	struct route_choice choice;
	struct plan plan;

	request.args = (struct strings){ 0 };
	strings_add(arena, &request.args, "true"); /* a plan names a command; this one never runs */
	*out = (struct session_files){ .arena = arena,
		                       .workspace_fd = -1,
		                       .changes = absence == SESSION_CREATE };
	if (session_options_apply(arena, run->settings, OPEN_NOT, &request, NULL, err) < 0 ||
	    choose_image(arena, run->settings, &request, err) < 0 ||
	    route_choose(run->settings, &request, &choice, err) < 0)
		return -1;
	if (choice.remote)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"the session is routed to the provider %s; ask that server for its files",
			choice.name);
	if (plan_make(arena, run->settings, &request, &plan, err) < 0)
		return -1;
	out->visit = session_visit_begin(run, &plan, absence == SESSION_MUST_EXIST, err);
	if (!out->visit)
		return -1;
	out->workspace_fd = file_open_in_root(session_visit_root(out->visit), SPEC_WORKSPACE,
	                                      O_PATH | O_DIRECTORY, 0);
	if (out->workspace_fd < 0)
		return session_files_close(out, error_errno(err, "open " SPEC_WORKSPACE), err);
	return 0;
}

int session_files_close(struct session_files *files, int status, struct error *err)
{
	struct session_visit *visit = files->visit;

	if (!visit)
		return status;
	files->visit = NULL;
	close_slot(&files->workspace_fd);
	if (files->changes)
		return session_visit_end(visit, status, err);
	session_visit_end(visit, 0, &(struct error){ 0 });
	return status;
}

static int open_below(const struct session_files *files, const char *path, int flags)
{
	const struct open_how how = { .flags = (uint64_t)flags | O_CLOEXEC,
		                      .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS |
		                                 RESOLVE_NO_XDEV };

	return (int)syscall(SYS_openat2, files->workspace_fd, path, &how, sizeof(how));
}

/* Words errno as the caller's mistake, where it is one. */
static int explain(const char *path, struct error *err)
{
	static const struct {
		int errnum;
		enum error_kind kind;
		const char *text;
	} causes[] = {
		{ ENOENT, ERROR_NOT_FOUND, "there is no such file in the workspace" },
		{ ENOTDIR, ERROR_INVALID, "a part of the path is not a directory" },
		{ EISDIR, ERROR_INVALID, "it is a directory" },
		{ ENXIO, ERROR_INVALID, "it is not a regular file" },
		{ ENOTEMPTY, ERROR_INVALID, "the directory is not empty; delete it recursively" },
		{ ELOOP, ERROR_REFUSED, "symbolic links are not followed; name the link's target" },
		{ EXDEV, ERROR_REFUSED, "a bind is no part of the session's files" },
		{ EACCES, ERROR_REFUSED, "its permissions forbid that; run chmod in the session" },
		{ ENOSPC, ERROR_INVALID,
		  "it does not fit on the session's disk; delete files, or open the session with a "
		  "higher disk limit" },
	};
	const int errnum = errno;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (causes[i].errnum != errnum)
			continue;
		error_set(err, causes[i].kind, "%.200s: %s", path, causes[i].text);
		err->errnum = errnum;
		return -1;
	}
	return error_errno(err, "%.200s", path);
}

static int refuse(const char *path, int errnum, struct error *err)
{
	errno = errnum;
	return explain(path, err);
}

static int open_parent(const struct session_files *files, const char *path)
{
	return open_below(files, dirname(arena_text(files->arena, path)), O_PATH | O_DIRECTORY);
}

static const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Normalizes `*path`, and returns the parent of an entry that exists. */
static int find_entry(const struct session_files *files, const char **path, struct stat *stat,
                      struct error *err)
{
	if (transfer_path(files->arena, *path, path, err) < 0)
		return -1;

	AUTO_CLOSE int fd = open_below(files, *path, O_PATH | O_NOFOLLOW);
	int parent_fd = fd < 0 || fstat(fd, stat) < 0 ? -1 : open_parent(files, *path);
	return parent_fd < 0 ? explain(*path, err) : parent_fd;
}

int session_files_read(const struct session_files *files, const char *path, struct stat *stat,
                       struct error *err)
{
	if (transfer_path(files->arena, path, &path, err) < 0)
		return -1;

	/* It may be a FIFO, which must not make this wait. */
	AUTO_CLOSE int fd = open_below(files, path, O_RDONLY | O_NONBLOCK);
	if (fd < 0 || fstat(fd, stat) < 0)
		return explain(path, err);
	if (!S_ISREG(stat->st_mode))
		return refuse(path, S_ISDIR(stat->st_mode) ? EISDIR : ENXIO, err);
	return take_fd(&fd);
}

int session_files_list(const struct session_files *files, const char *path, uint32_t depth,
                       struct session_listing *out, struct error *err)
{
	struct transfer transfer = { .arena = files->arena,
		                     .only_names = true,
		                     .max_depth = depth };
	struct stat top = { 0 };
	AUTO_CLOSE int parent_fd = find_entry(files, &path, &top, err);

	transfer.only_device = top.st_dev;
	strings_add(files->arena, &transfer.wanted, ".");
	if (parent_fd < 0 || transfer_collect(parent_fd, last_name(path), path, &transfer, err) < 0)
		return -1;
	*out = (struct session_listing){ transfer.out, transfer.truncated };
	if (S_ISDIR(top.st_mode) && strcmp(path, ".") != 0 && out->entries.count) {
		out->entries.items++; /* the directory itself */
		out->entries.count--;
	}
	return 0;
}

void session_listing_emit(struct buffer *out, const struct session_listing *listing)
{
	static const char *const types[FILE_ENTRY_TYPE_COUNT] = { "file", "directory", "link",
		                                                  "other" };

	emit_open(out, NULL, '{');
	emit_open(out, "entries", '[');
	for (size_t i = 0; i < listing->entries.count; i++) {
		const struct file_entry *entry = &listing->entries.items[i];

		emit_open(out, NULL, '{');
		emit_text(out, "path", entry->path);
		emit_text(out, "type", types[entry->type]);
		emit_integer(out, "size", (int64_t)entry->size);
		emit_close(out, '}');
	}
	emit_close(out, ']');
	emit_bool(out, "truncated", listing->truncated);
	emit_close(out, '}');
}

int session_files_remove(struct session_files *files, const char *path, bool recursive,
                         struct error *err)
{
	struct stat entry = { 0 };
	AUTO_CLOSE int parent_fd = find_entry(files, &path, &entry, err);

	if (parent_fd < 0)
		return -1;
	if (strcmp(path, ".") == 0)
		return error_set(err, ERROR_INVALID,
		                 "name a file in the workspace, or delete the whole session");
	files->changes = true;
	if (recursive)
		return tree_remove_sparing_mounts(parent_fd, last_name(path), err);
	if (unlinkat(parent_fd, last_name(path), S_ISDIR(entry.st_mode) ? AT_REMOVEDIR : 0) < 0)
		return explain(path, err);
	return 0;
}

/* Fills `old` with what has the name now, or zeroes it. */
static int check_target(const struct session_upload *upload, struct stat *old, struct error *err)
{
	AUTO_CLOSE int fd = open_below(upload->files, upload->path, O_PATH | O_NOFOLLOW);

	*old = (struct stat){ 0 };
	if (fd < 0 ? errno != ENOENT : fstat(fd, old) < 0)
		return explain(upload->path, err);
	return S_ISDIR(old->st_mode) ? refuse(upload->path, EISDIR, err) : 0;
}

int session_upload_begin(const struct session_files *files, const char *path,
                         uint64_t expected_bytes, struct session_upload *out, struct error *err)
{
	struct statvfs disk;
	struct stat old;

	*out = (struct session_upload){ .files = files, .fd = -1 };
	if (transfer_path(files->arena, path, &out->path, err) < 0 ||
	    check_target(out, &old, err) < 0)
		return -1;
	if (fstatvfs(files->workspace_fd, &disk) == 0 &&
	    expected_bytes > (uint64_t)disk.f_bavail * disk.f_frsize)
		return refuse(out->path, ENOSPC, err);
	out->fd = openat(files->workspace_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	return out->fd < 0 ? explain(out->path, err) : 0;
}

int session_upload_write(struct session_upload *upload, const void *data, size_t size,
                         struct error *err)
{
	upload->size += size;
	return file_write_fd(upload->fd, data, size) < 0 ? explain(upload->path, err) : 0;
}

/* A link cannot replace a name, so it is made under another one first. Sets errno. */
static int link_into_place(const struct session_upload *upload, int dir_fd, const char *name)
{
	struct arena *arena = upload->files->arena;
	const char *source = arena_format(arena, "/proc/self/fd/%d", upload->fd);
	const char *temporary =
		arena_format(arena, ".tuckbox-%08x%08x", arc4random(), arc4random());

	if (linkat(AT_FDCWD, source, dir_fd, temporary, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	if (renameat(dir_fd, temporary, dir_fd, name) == 0)
		return 0;

	int errnum = errno;
	unlinkat(dir_fd, temporary, 0);
	errno = errnum;
	return -1;
}

int session_upload_commit(struct session_upload *upload, bool executable, struct error *err)
{
	const struct session_files *files = upload->files;
	const char *name = "";
	struct stat top, old;

	if (fstat(files->workspace_fd, &top) < 0)
		return error_errno(err, "examine the workspace");

	AUTO_TREE_WRITER struct tree_writer writer = {
		.top_fd = files->workspace_fd,
		.policy = { LINKS_REFUSED, .owner = geteuid() == 0 ? &top : NULL },
	};
	if (check_target(upload, &old, err) < 0)
		return -1;

	int dir_fd = tree_writer_open_parent(&writer, files->arena, upload->path, &name, err);
	if (dir_fd < 0)
		return refuse(upload->path, err->errnum, err);

	mode_t mode = S_ISREG(old.st_mode) ? old.st_mode & ACCESSPERMS : 0644;
	if (fchmod(upload->fd, mode | (executable ? 0111 : 0)) < 0 ||
	    (geteuid() == 0 && fchown(upload->fd, top.st_uid, top.st_gid) < 0) ||
	    link_into_place(upload, dir_fd, name) < 0)
		return explain(upload->path, err);
	close_slot(&upload->fd);
	return 0;
}

void session_upload_abandon(struct session_upload *upload)
{
	close_slot(&upload->fd);
}

/* verbs_files.c - tuckbox session put, get, files and delete. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "contract/report.h"
#include "engine/session_files.h"
#include "files/host_path.h"
#include "session/verbs.h"

enum { BLOCK_BYTES = 256 << 10 };

static int open_files(struct arena *arena, const struct invocation *invocation,
                      enum session_absence absence, struct session_files *out, struct error *err)
{
	const struct request request = { .session = invocation->words[0] };
	const struct run run = { invocation->settings, &request, "cli", .streams = STREAMS_NONE };

	return session_files_open(arena, &run, absence, out, err);
}

static void report_file(const struct invocation *invocation, const char *path, uint64_t size)
{
	AUTO_BUFFER struct buffer json = { 0 };

	if (!invocation->json)
		return;
	emit_open(&json, NULL, '{');
	emit_text(&json, "path", path);
	emit_integer(&json, "size", (int64_t)size);
	emit_close(&json, '}');
	puts(json.data);
}

static int open_source(const char *path, struct stat *stat, struct error *err)
{
	if (host_path_check(path, err) < 0)
		return -1;

	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                           : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, stat) < 0) {
		error_errno(err, "%s", path);
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID;
		return -1;
	}
	if (S_ISDIR(stat->st_mode))
		return error_set(err, ERROR_INVALID,
		                 "%s is a directory; give it to --copy, with --session", path);
	return take_fd(&fd);
}

static int upload_from(int fd, struct session_upload *upload, struct error *err)
{
	static char block[BLOCK_BYTES];
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0)
		if (session_upload_write(upload, block, (size_t)got, err) < 0)
			return -1;
	return got < 0 ? error_errno(err, "read the file") : 0;
}

/* As with cp, a file that is sent to a directory keeps its name. */
static const char *target_in_workspace(const struct session_files *files, const char *source,
                                       const char *path)
{
	struct error failure;
	struct stat stat;

	if (!path)
		return basename(source);

	AUTO_CLOSE int fd = session_files_read(files, path, &stat, &failure);
	if (strcmp(source, "-") != 0 && *path &&
	    (path[strlen(path) - 1] == '/' || (fd < 0 && failure.errnum == EISDIR)))
		return arena_format(files->arena, "%s/%s", path, basename(source));
	return path;
}

int verb_put(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct session_upload upload = UPLOAD_NONE;
	const char *source = invocation->words[1], *path = invocation->words[2];
	struct session_files files;
	struct stat stat = { 0 };

	if (!path && strcmp(source, "-") == 0)
		return error_set(err, ERROR_INVALID,
		                 "give the PATH that stdin is to be written to");

	AUTO_CLOSE int fd = open_source(source, &stat, err);
	if (fd < 0 || open_files(&arena, invocation, SESSION_CREATE, &files, err) < 0)
		return -1;

	const bool regular = S_ISREG(stat.st_mode);
	int status = session_upload_begin(&files, target_in_workspace(&files, source, path),
	                                  regular ? (uint64_t)stat.st_size : 0, &upload, err);
	if (status == 0 && (status = upload_from(fd, &upload, err)) == 0)
		status = session_upload_commit(&upload, regular && stat.st_mode & S_IXUSR, err);
	session_upload_abandon(&upload);
	if (session_files_close(&files, status, err) < 0)
		return -1;
	report_file(invocation, upload.path, upload.size);
	return 0;
}

struct download {
	int fd;
	uint64_t size;
};

static int download_to(void *context, int fd, struct error *err)
{
	static char block[BLOCK_BYTES];
	const struct download *download = context;

	for (uint64_t left = download->size; left;) {
		ssize_t got =
			read(download->fd, block, left < sizeof(block) ? left : sizeof(block));

		if (got <= 0)
			return error_set(err, ERROR_BUSY,
			                 "the file shrank while it was read; try again");
		if (file_write_fd(fd, block, (size_t)got) < 0)
			return error_errno(err, "write the file");
		left -= (uint64_t)got;
	}
	return 0;
}

static int download_to_path(struct arena *arena, struct download *download, mode_t mode,
                            const char *target, struct error *err)
{
	const char *name = basename(target);
	const char *directory = arena_format(arena, "%.*s.", (int)(name - target), target);
	AUTO_CLOSE int dir_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_TREE_WRITER struct tree_writer writer = {
		.top_fd = dir_fd,
		.policy = { LINKS_REFUSED, REPLACE_FILE_BY_FILE, .atomic = true,
		            .use_umask = true },
	};
	const struct tree_node node = { .mode = S_IFREG | (mode & S_IXUSR ? 0777 : 0666),
		                        .size = download->size,
		                        .fill = download_to,
		                        .context = download };
	struct stat old;

	if (dir_fd < 0)
		return error_errno(err, "open the directory of %s", target);
	/* Such as /dev/null, which is to be written to and not replaced. */
	if (stat(target, &old) == 0 && (S_ISCHR(old.st_mode) || S_ISFIFO(old.st_mode))) {
		AUTO_CLOSE int fd = open(target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
		return fd < 0 ? error_errno(err, "open %s", target)
		              : download_to(download, fd, err);
	}
	if (host_path_check(target, err) < 0)
		return -1;
	return tree_writer_put(&writer, dir_fd, name, &node, err);
}

int verb_get(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = invocation->words[1], *target = invocation->words[2] ?: ".";
	struct stat file = { 0 }, host;
	struct session_files files;

	if (open_files(&arena, invocation, SESSION_MUST_EXIST, &files, err) < 0)
		return -1;

	AUTO_CLOSE int fd = session_files_read(&files, path, &file, err);
	if (session_files_close(&files, fd, err) < 0)
		return err->errnum == EISDIR ? error_remedy(err, "use `tuckbox session export`")
		                             : -1;

	struct download download = { fd, (uint64_t)file.st_size };
	if (strcmp(target, "-") == 0)
		return download_to(&download, STDOUT_FILENO, err) < 0 && err->errnum != EPIPE ? -1
		                                                                              : 0;
	if (stat(target, &host) == 0 && S_ISDIR(host.st_mode))
		target = arena_format(&arena, "%s/%s", target, basename(path));
	if (download_to_path(&arena, &download, file.st_mode, target, err) < 0)
		return -1;
	report_file(invocation, target, download.size);
	return 0;
}

static void print_entry(const struct file_entry *entry)
{
	static const char *const marks[FILE_ENTRY_TYPE_COUNT] = { "", "/", "@", "|" };

	printf("%12" PRIu64 "  ", entry->size);
	verb_print_path(entry->path);
	puts(marks[entry->type]);
}

int verb_files(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	struct session_listing listing = { 0 };
	struct session_files files;

	if (open_files(&arena, invocation, SESSION_MUST_EXIST, &files, err) < 0)
		return -1;

	int status = session_files_list(&files, invocation->words[1] ?: ".",
	                                invocation->recursive ? UINT32_MAX : 1, &listing, err);
	if (session_files_close(&files, status, err) < 0)
		return -1;
	if (invocation->json) {
		session_listing_emit(&json, &listing);
		puts(json.data);
		return 0;
	}
	for (size_t i = 0; i < listing.entries.count; i++)
		print_entry(&listing.entries.items[i]);
	if (listing.truncated)
		report_line("only the first %d entries are listed; name a directory",
		            TRANSFER_MAX_FILES);
	return 0;
}

int verb_delete(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct session_files files;
	int status = 0;

	if (open_files(&arena, invocation, SESSION_MUST_EXIST, &files, err) < 0)
		return -1;
	for (const char *const *path = &invocation->words[1]; *path && status == 0; path++)
		status = session_files_remove(&files, *path, invocation->recursive, err);
	if (session_files_close(&files, status, err) < 0)
		return -1;
	if (invocation->json)
		puts("{}");
	return 0;
}

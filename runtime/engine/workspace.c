/* workspace.c - what --copy and --out mean, in terms of copy_tree. */
#include "engine/workspace.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "files/copy.h"
#include "files/host_path.h"
#include "files/inner_path.h"

struct filler {
	struct arena *arena;
	const struct sandbox *sandbox;
	struct copy_rules rules;
};

static char *directory_of(struct arena *arena, const char *path)
{
	return arena_copy(arena, path, (size_t)(basename(path) - path));
}

int workspace_parse_copy(struct arena *arena, const char *text, struct copy_job *out,
                         struct error *err)
{
	char *source = arena_text(arena, text);
	char *colon = strrchr(source, ':');
	struct stat seen;

	*out = (struct copy_job){ .source = "", .name = "" };
	if (colon && access(source, F_OK) < 0) {
		*colon = '\0';
		out->target = inner_path_resolve(arena, colon + 1);
		out->into_directory = text[strlen(text) - 1] == '/';
	}
	if (host_path_check(source, err) < 0)
		return error_wrap(err, "--copy");
	AUTO_FREE char *real = realpath(source, NULL);
	if (!real || stat(real, &seen) < 0) {
		error_errno(err, "--copy %s", source);
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID;
		return error_remedy(err, "write HOST or HOST:PATH, with a HOST that exists");
	}
	if ((!S_ISREG(seen.st_mode) && !S_ISDIR(seen.st_mode)) || strcmp(real, "/") == 0)
		return error_set(err, ERROR_INVALID,
		                 "--copy %s: name a regular file, or a directory below /", source);
	for (size_t size = strlen(source); source[size - 1] == '/';)
		source[--size] = '\0';
	out->source = arena_text(arena, real);
	out->name = strcmp(basename(source), "..") == 0 ? "." : basename(source);
	out->is_directory = S_ISDIR(seen.st_mode);
	return 0;
}

int workspace_check(const struct request *request, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct copy_job job;

	for (size_t i = 0; i < request->copies.count; i++)
		if (workspace_parse_copy(&arena, request->copies.items[i], &job, err) < 0)
			return -1;
	return 0;
}

static int open_directory(int dir_fd, const char *path)
{
	return file_open_beneath(dir_fd, path, O_PATH | O_DIRECTORY, 0);
}

/* mkdir -p inside the sandbox. An earlier call of a session may have left links on the way. */
static int make_directory(const struct filler *filler, const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open_directory(filler->sandbox->root_fd, ".");
	struct strings names = { 0 };

	strings_split(filler->arena, &names, path, "/");
	for (size_t i = 0; i < names.count && fd >= 0; i++) {
		AUTO_CLOSE int parent_fd = take_fd(&fd);
		fd = open_directory(parent_fd, names.items[i]);
		if (fd < 0 && errno == ENOENT && mkdirat(parent_fd, names.items[i], 0755) == 0 &&
		    fchownat(parent_fd, names.items[i], filler->rules.owner, filler->rules.group,
		             AT_SYMLINK_NOFOLLOW) == 0)
			fd = open_directory(parent_fd, names.items[i]);
	}
	if (fd < 0 && errno == ELOOP)
		return error_set(err, ERROR_INVALID,
		                 "%s leads through a symbolic link, which is never followed; name "
		                 "its target",
		                 path);
	return fd < 0 ? error_errno(err, "create directory %s", path) : take_fd(&fd);
}

/* As with cp -r, but a directory that is given a PATH becomes that path, even if it exists. */
static const char *target_of(const struct filler *filler, const struct copy_job *job)
{
	if (!job->target)
		return inner_path_resolve(filler->arena, job->name);
	if (job->is_directory)
		return job->target;

	AUTO_CLOSE int fd = open_directory(filler->sandbox->root_fd, job->target + 1);
	if (fd >= 0 || job->into_directory)
		return arena_format(filler->arena, "%s/%s", job->target, job->name);
	return job->target;
}

static int copy_in(const struct filler *filler, const struct copy_job *job, struct error *err)
{
	const char *target = target_of(filler, job);
	AUTO_CLOSE int from_fd =
		open(directory_of(filler->arena, job->source), O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (from_fd < 0)
		return error_errno(err, "open %s", job->source);
	AUTO_CLOSE int to_fd = make_directory(filler, directory_of(filler->arena, target), err);
	if (to_fd < 0)
		return -1;
	return copy_tree(from_fd, basename(job->source), to_fd, target[1] ? basename(target) : ".",
	                 &filler->rules, err);
}

static int explain_copy(const struct plan *plan, const char *text, struct error *err)
{
	error_wrap(err, "--copy %s", text);
	if (err->errnum == ENOSPC)
		return error_remedy(err, "raise --disk above %s, or use --bind",
		                    limit_format(LIMIT_DISK, plan->limits.value[LIMIT_DISK]).text);
	if (err->errnum == EROFS)
		return error_remedy(err, "copy below " SPEC_WORKSPACE
		                         " or /tmp, add --writable, or use --bind");
	return -1;
}

int workspace_fill(const struct request *request, const struct plan *plan,
                   const struct sandbox *sandbox, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct copy_job job;
	struct stat code;

	if (request->copies.count == 0 && !request->workdir)
		return 0;
	if (fstat(sandbox->code_fd, &code) < 0)
		return error_errno(err, "find the owner of the sandbox's files");
	const struct filler filler = {
		&arena,
		sandbox,
		{ .owner = code.st_uid, .group = code.st_gid, .most_bytes = UINT64_MAX }
	};

	for (size_t i = 0; i < request->copies.count; i++) {
		if (workspace_parse_copy(&arena, request->copies.items[i], &job, err) < 0)
			return -1;
		if (copy_in(&filler, &job, err) < 0)
			return explain_copy(plan, request->copies.items[i], err);
	}
	/* If it is still missing, the command fails to start and says so. */
	AUTO_CLOSE int workdir_fd = make_directory(&filler, plan->command.workdir, err);
	return 0;
}

int workspace_open_out(const char *path, struct error *err)
{
	AUTO_CLOSE int fd = -1;

	if (host_path_check(path, err) < 0)
		return error_wrap(err, "--out");
	if (file_make_dirs(AT_FDCWD, path, 0777, err) == 0) {
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) == 0)
			return take_fd(&fd);
		error_errno(err, "%s", path);
	}
	err->kind = ERROR_INVALID;
	error_wrap(err, "--out");
	return error_remedy(err, "name a directory that you can write to");
}

int workspace_copy_out(const struct plan *plan, const struct sandbox *sandbox, int out_fd,
                       struct error *err)
{
	const struct copy_rules rules = { .owner = (uid_t)-1,
		                          .most_bytes = plan->limits.value[LIMIT_DISK],
		                          .untrusted = true };

	if (copy_tree(sandbox->root_fd, &SPEC_WORKSPACE[1], out_fd, ".", &rules, err) < 0)
		return error_wrap(err, "the program has run, but --out is incomplete");
	return 0;
}

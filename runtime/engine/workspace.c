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
	struct tree_writer writer; /* for the directories that hold the copies */
	const char *out_dir;
	struct merge *merge;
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

bool workspace_is_round_trip(const struct copy_job *job, const char *out_dir, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat source, destination;

	return out_dir && stat(job->source, &source) == 0 &&
	       stat(arena_format(&arena, "%s/%s", out_dir, path), &destination) == 0 &&
	       source.st_dev == destination.st_dev && source.st_ino == destination.st_ino;
}

/* As with cp -r, but a directory that is given a PATH becomes that path, even if it exists. */
static const char *target_of(const struct filler *filler, const struct copy_job *job)
{
	if (!job->target)
		return inner_path_resolve(filler->arena, job->name);
	if (job->is_directory)
		return job->target;

	AUTO_CLOSE int fd = file_open_beneath(filler->sandbox->root_fd, job->target + 1,
	                                      O_PATH | O_DIRECTORY, 0);
	if (fd >= 0 || job->into_directory)
		return arena_format(filler->arena, "%s/%s", job->target, job->name);
	return job->target;
}

const char *workspace_map_file(struct arena *arena, const char *file, const char *source,
                               const char *target)
{
	AUTO_FREE char *real = realpath(file, NULL);

	if (!real || (source[1] && !inner_path_within(real, source)))
		return NULL;
	return arena_format(arena, "%s%s", target, real + (source[1] ? strlen(source) : 0));
}

static void add_place(struct arena *arena, struct strings *places, const char *path)
{
	if (path)
		strings_add(arena, places, path);
}

struct strings workspace_find_code(struct arena *arena, const struct request *request,
                                   const struct plan *plan, const struct sandbox *sandbox)
{
	const struct filler filler = { .arena = arena, .sandbox = sandbox };
	const struct mount_points *mounts = &plan->spec.mounts;
	const char *file = request->file_name;
	struct strings places = { 0 };
	struct error ignored;
	struct copy_job job;

	if (!file)
		return places;
	for (size_t i = 0; i < request->copies.count; i++)
		if (workspace_parse_copy(arena, request->copies.items[i], &job, &ignored) == 0)
			add_place(arena, &places,
			          workspace_map_file(arena, file, job.source,
			                             target_of(&filler, &job)));
	for (size_t i = 0; i < mounts->count && !request->foreign; i++)
		if (mounts->items[i].kind == MOUNT_BIND)
			add_place(arena, &places,
			          workspace_map_file(arena, file, mounts->items[i].source,
			                             mounts->items[i].target));
	/* It may have come with the request's files, or with an earlier call of the session. */
	if (inner_path_within(inner_path_resolve(arena, file), SPEC_WORKSPACE))
		add_place(arena, &places, inner_path_resolve(arena, file));
	add_place(arena, &places, inner_path_join(arena, plan->command.workdir, basename(file)));
	return places;
}

static int copy_in(struct filler *filler, const struct copy_job *job, struct error *err)
{
	const char *target = target_of(filler, job);
	AUTO_CLOSE int from_fd =
		open(directory_of(filler->arena, job->source), O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (from_fd < 0)
		return error_errno(err, "open %s", job->source);
	int to_fd = tree_writer_open_directory(&filler->writer, directory_of(filler->arena, target),
	                                       err);
	if (to_fd < 0)
		return -1;

	struct copy_rules rules = { .owner = filler->writer.policy.owner, .max_bytes = UINT64_MAX };
	if (inner_path_within(target, SPEC_WORKSPACE)) {
		const char *below = target + strlen(SPEC_WORKSPACE);

		rules.merge_path = below + (*below == '/');
		if (workspace_is_round_trip(job, filler->out_dir, rules.merge_path))
			rules.merge = filler->merge;
	}
	return copy_tree(from_fd, basename(job->source), to_fd, target[1] ? basename(target) : ".",
	                 &rules, err);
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
                   const struct sandbox *sandbox, struct merge *merge, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct copy_job job;
	struct stat code;

	if (request->copies.count == 0 && !request->workdir)
		return 0;
	if (fstat(sandbox->code_fd, &code) < 0)
		return error_errno(err, "find the owner of the sandbox's files");

	const struct tree_policy policy = { .replace = REPLACE_FILE_BY_FILE,
		                            .use_umask = true,
		                            .owner = &code };
	struct filler filler = { &arena,
		                 sandbox,
		                 { .top_fd = sandbox->root_fd, .policy = policy },
		                 request->out_dir,
		                 merge };
	int status = 0;

	for (size_t i = 0; i < request->copies.count && status == 0; i++) {
		status = workspace_parse_copy(&arena, request->copies.items[i], &job, err);
		if (status == 0 && copy_in(&filler, &job, err) < 0)
			status = explain_copy(plan, request->copies.items[i], err);
	}
	/* If it is still missing, the command fails to start and says so. */
	if (status == 0)
		tree_writer_open_directory(&filler.writer, plan->command.workdir, err);
	tree_writer_close(&filler.writer);
	return status;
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
                       struct merge *merge, struct error *err)
{
	const struct copy_rules rules = { .max_bytes = plan->limits.value[LIMIT_DISK],
		                          .untrusted = true,
		                          .merge = merge };

	if (copy_tree(sandbox->root_fd, &SPEC_WORKSPACE[1], out_fd, ".", &rules, err) < 0)
		return error_wrap(err, "the program has run, but --out is incomplete");
	return 0;
}

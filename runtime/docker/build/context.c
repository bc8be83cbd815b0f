/* context.c - opening a build's context, and reading its Dockerfile and its .dockerignore. */
#include "docker/build/context.h"

#include "base/file.h"
#include "docker/files/tar.h"

/* A missing file is ERROR_NOT_FOUND. */
static int read_inside(const struct builder *builder, const char *path, struct buffer *out,
                       struct error *err)
{
	AUTO_CLOSE int fd = file_open_in_root(builder->context.top_fd, path,
	                                      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct stat info;

	if (fd < 0 && errno == ENOENT)
		return error_set(err, ERROR_NOT_FOUND, "the context has no file %.300s", path);
	if (fd < 0 || fstat(fd, &info) < 0)
		return error_errno(err, "open %.300s", path);
	if (!S_ISREG(info.st_mode))
		return error_set(err, ERROR_INVALID, "%.300s is not a regular file", path);
	if (file_read_fd(fd, DOCKERFILE_MAX_BYTES, out, err) < 0)
		return error_wrap(err, "%.300s", path);
	return 0;
}

/* The Dockerfile's own list comes before the context's. */
static int read_ignored(struct builder *builder, const char *dockerfile, struct error *err)
{
	const char *host_file = builder->request->ignore_file;
	AUTO_BUFFER struct buffer text = { 0 };
	int status;

	if (host_file && access(host_file, F_OK) == 0)
		status = file_read(AT_FDCWD, host_file, DOCKERFILE_MAX_BYTES, &text, err);
	else
		status = read_inside(builder,
		                     arena_format(builder->arena, "%s.dockerignore",
		                                  host_file ? "" : dockerfile),
		                     &text, err);
	if (status < 0 && err->kind == ERROR_NOT_FOUND)
		status = read_inside(builder, ".dockerignore", &text, err);
	if (status < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	if (ignore_parse(builder->arena, text.data, text.size, &builder->context.ignored, err) < 0)
		return error_wrap(err, ".dockerignore");
	return 0;
}

static bool is_device(const char *path, mode_t mode)
{
	(void)path;
	return S_ISCHR(mode) || S_ISBLK(mode);
}

/* Input that is no archive is the Dockerfile of an empty context. */
static int open_top(struct builder *builder, int *dockerfile_fd, struct error *err)
{
	const struct build_request *request = builder->request;
	int *top_fd = &builder->context.top_fd;
	const char *path;

	if (request->context_dir) {
		*top_fd = open(request->context_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		return *top_fd < 0 ? error_errno(err, "open the context %s", request->context_dir)
		                   : 0;
	}
	if ((*top_fd = job_open_directory(&builder->job, "context", &path, err)) < 0)
		return -1;
	if (tar_unpack(request->context_fd, *top_fd, "/", LINKS_REFUSED, is_device, err) == 0)
		return 0;
	if (err->errnum != EILSEQ)
		return error_wrap(err, "unpack the context");
	*dockerfile_fd = request->context_fd;
	lseek(*dockerfile_fd, 0, SEEK_SET);
	return 0;
}

int context_open(struct builder *builder, struct dockerfile *out, struct error *err)
{
	const char *given = builder->request->dockerfile, *name = *given ? given : "Dockerfile";
	int fd = builder->request->dockerfile_fd;
	AUTO_BUFFER struct buffer text = { 0 };

	if (open_top(builder, &fd, err) < 0 || read_ignored(builder, name, err) < 0)
		return -1;
	if (!*given && faccessat(builder->context.top_fd, name, F_OK, 0) < 0 &&
	    faccessat(builder->context.top_fd, "dockerfile", F_OK, 0) == 0)
		name = "dockerfile";
	if ((fd < 0 ? read_inside(builder, name, &text, err)
	            : file_read_fd(fd, DOCKERFILE_MAX_BYTES, &text, err)) < 0)
		return error_wrap(err, "read the Dockerfile");
	if (dockerfile_parse(builder->arena, text.data, text.size, out, err) < 0)
		return error_wrap(err, "Dockerfile");
	return 0;
}

/* job.c - the last steps that a build, a pull and an import share. */
#include "image/job.h"

#include <string.h>

#include "base/file.h"
#include "base/tree.h"
#include "image/pack.h"
#include "image/store.h"
#include "image/survey.h"
#include "image/transfer.h"

const char *job_path(struct job *job, const char *purpose)
{
	return arena_format(job->arena, "%s/%s-%u", job->dir, purpose, ++job->path_count);
}

const char *job_directory(struct job *job, const char *purpose, struct error *err)
{
	const char *path = job_path(job, purpose);

	if (mkdir(path, 0700) < 0 || chmod(path, 0755) < 0) {
		error_errno(err, "create directory %s", path);
		return NULL;
	}
	return path;
}

int job_open_directory(struct job *job, const char *purpose, const char **path, struct error *err)
{
	*path = job_directory(job, purpose, err);
	if (!*path)
		return -1;

	int fd = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? error_errno(err, "open %s", *path) : fd;
}

int job_check_architecture(const struct job *job, const char *arch, struct error *err)
{
	const struct architecture *found = arch ? architecture_find(arch, err) : job->arch;

	if (found == job->arch)
		return 0;
	error_set(err, ERROR_UNSUPPORTED, "wrong architecture: it is for %.64s, and %s %s",
	          found ? found->name : arch,
	          job->arch == architecture_native() ? "this machine is" : "you asked for",
	          job->arch->name);
	if (found)
		error_remedy(err, "to keep it for export to another machine, add --arch %s",
		             found->name);
	return -1;
}

int job_store_file(struct job *job, const char *path, const char *digest,
                   const struct strings *names, const char *layers_dir, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct image image;
	struct stat info;
	const char *untagged = arena_format(job->arena, CATALOG_UNTAGGED "%.12s", digest);
	const struct strings no_name = { &untagged, 1 };

	if (!names->count)
		names = &no_name;
	if (fd < 0 || fstat(fd, &info) < 0 || fsync(fd) < 0)
		return error_errno(err, "write %s", path);
	if (survey_image(job->arena, fd, &image, err) < 0 ||
	    job_check_architecture(job, image.arch, err) < 0)
		return -1;
	image.path = path;
	image.digest = arena_text(job->arena, digest);
	image.size_bytes = (uint64_t)info.st_size;
	if (image_store_add(job->paths, &image, names, layers_dir, err) < 0)
		return -1;
	for (size_t i = 0; i < names->count; i++) {
		image.name = names->items[i];
		*LIST_ADD(job->arena, &job->made) = image;
	}
	return 0;
}

static int write_description(const char *root, const struct image *image, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = arena_format(&arena, "%s/" SURVEY_DESCRIPTION, root);

	metadata_format(image, &text);
	if (text.size >= METADATA_MAX_BYTES)
		return error_set(err, ERROR_INVALID,
		                 "its configuration is over the limit of 1 MiB");
	if (tree_remove(AT_FDCWD, path, err) < 0)
		return -1;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0 || fchmod(fd, 0644) < 0 || file_write_fd(fd, text.data, text.size) < 0)
		return error_errno(err, "write %s", path);
	return 0;
}

/* What was made just now takes the image's date, so that the same input gives the same digest. */
static int backdate(void *context, const struct tree_entry *entry, struct error *err)
{
	const struct timespec *date = context;

	if (!S_ISDIR(entry->stat.st_mode) &&
	    (entry->depth != 1 || strcmp(entry->name, SURVEY_DESCRIPTION) != 0))
		return 0;
	if (utimensat(entry->dir_fd, entry->name, (struct timespec[]){ *date, *date },
	              AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "set the time of %s", entry->name);
	return 0;
}

int job_pack_tree(const struct job *job, const char *root, const struct image *description,
                  const char *file, struct error *err)
{
	struct timespec date = { .tv_sec = (time_t)description->created_s };
	const struct tree_visitor visitor = { .enter = backdate, .context = &date };

	if (write_description(root, description, err) < 0 ||
	    tree_walk(AT_FDCWD, root, &visitor, err) < 0 ||
	    (job->slim ? pack_directory_tightly : pack_directory)(root, file, err) < 0)
		return -1;
	return tree_remove(AT_FDCWD, root, err);
}

int job_store_packed(struct job *job, const char *file, const struct strings *names,
                     struct error *err)
{
	AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);
	struct sha256_hex digest;

	if (fd < 0)
		return error_errno(err, "open %s", file);
	if (transfer(fd, -1, TRANSFER_ALL, &digest, err) < 0)
		return -1;
	return job_store_file(job, file, digest.text, names, NULL, err);
}

int job_store_tree(struct job *job, const char *root, const struct image *description,
                   const struct strings *names, struct error *err)
{
	const char *file = job_path(job, "image");

	if (job_pack_tree(job, root, description, file, err) < 0)
		return -1;
	return job_store_packed(job, file, names, err);
}

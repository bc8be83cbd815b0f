/* derive.c - flattening an image and changes to it into a new image. */
#include "image/derive.h"

#include <fcntl.h>
#include <time.h>

#include "image/archive/layer.h"
#include "image/archive/repack.h"
#include "image/archive/squashfs_tar.h"
#include "image/pack.h"
#include "image/squashfs.h"

static int apply_squashfs(struct layer_target *target, int fd, struct error *err)
{
	__attribute__((cleanup(confine_kill))) struct confined_child child = { 0 };
	struct error cause;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "create a pipe");

	AUTO_CLOSE int read_fd = ends[0];
	int status = squashfs_tar_start(fd, ends[1], target->placeholders, &child, err);
	close(ends[1]);
	if (status < 0)
		return -1;
	status = layer_unpack(target, read_fd, err);
	close_slot(&read_fd);
	/* A damaged squashfs shows to the reader only as an archive that is cut short. */
	if (confine_wait(&child, &cause) == 0 || (status < 0 && cause.kind != ERROR_INVALID))
		return status;
	*err = cause;
	return -1;
}

int derive_apply_layer(struct layer_target *target, const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct squashfs_header header;
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0)
		return error_errno(err, "open %s", path);
	if (S_ISDIR(info.st_mode))
		return layer_copy(target, fd, err);
	return squashfs_read_header(fd, &header) ? apply_squashfs(target, fd, err)
	                                         : layer_unpack(target, fd, err);
}

static int store_repacked(struct job *job, int base_fd, const char *root, const struct image *image,
                          const struct strings *names, struct error *err)
{
	const char *packed = job_path(job, "packed"), *file = job_path(job, "image");

	if (job_pack_tree(job, root, image, packed, err) < 0)
		return -1;

	AUTO_CLOSE int packed_fd = open(packed, O_RDONLY | O_CLOEXEC);
	if (packed_fd < 0)
		return error_errno(err, "open %s", packed);

	AUTO_CLOSE int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return error_errno(err, "create %s", file);
	if (repack_image(base_fd, packed_fd, fd, job->max_bytes ?: BUDGET_MAX_BYTES, err) < 0)
		return -1;
	return job_store_packed(job, file, names, err);
}

int derive_image(struct job *job, const struct derivation *derivation, struct error *err)
{
	const struct image *base = derivation->base;
	struct unpack_budget budget = unpack_budget_start(job->max_bytes ?: BUDGET_MAX_BYTES);
	struct image image = derivation->description;
	const char *root;
	AUTO_CLOSE int root_fd = job_open_directory(job, "root", &root, err);
	struct layer_target target = { .root_fd = root_fd, .budget = &budget };

	if (root_fd < 0 || (base && job_check_architecture(job, base->arch, err) < 0))
		return -1;

	AUTO_CLOSE int base_fd = base ? open(base->path, O_RDONLY | O_CLOEXEC) : -1;
	if (base && base_fd < 0)
		return error_errno(err, "open %s", base->path);

	const bool reuses_blocks = base && !job->slim && pack_has_usual_blocks(base_fd);
	target.placeholders = reuses_blocks;
	if (base && apply_squashfs(&target, base_fd, err) < 0)
		return error_wrap(err, "unpack %s", base->name);
	target.placeholders = false;
	for (size_t i = 0; i < derivation->layers.count; i++)
		if (derive_apply_layer(&target, derivation->layers.items[i], err) < 0)
			return error_wrap(err, "layer %zu", i + 1);

	image.digest = NULL;
	image.size_bytes = 0;
	image.created_s = image.created_s ?: (uint64_t)time(NULL);
	image.ancestors = (struct strings){ 0 };
	if (base) {
		strings_add(job->arena, &image.ancestors, base->digest);
		strings_extend(job->arena, &image.ancestors, &base->ancestors);
	}
	return reuses_blocks ? store_repacked(job, base_fd, root, &image, &derivation->names, err)
	                     : job_store_tree(job, root, &image, &derivation->names, err);
}

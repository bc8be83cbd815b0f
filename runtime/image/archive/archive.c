/* archive.c - telling what a tar file or a directory holds, and importing that. */
#include "image/archive/archive.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "image/archive/container.h"
#include "image/archive/layer.h"

int archive_check_support(struct error *err)
{
	(void)err;
	return 0;
}

/* How well `name` picks the image: by a name that it carries, by being its bare tag, or by ending
 * in that tag. 0 is not at all. */
static int match_of(const struct container *container, const char *name)
{
	const char *colon = strrchr(basename(name), ':'), *ref = container->ref ?: "";

	if (strings_has(&container->names, name))
		return 3;
	return strcasecmp(ref, name) == 0 ? 2 : strcmp(ref, colon ? colon + 1 : "latest") == 0;
}

static int import_chosen(const struct container_source *source, const struct containers *all,
                         const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer known = { 0 };
	struct container chosen = all->items[0];

	for (size_t i = 0; i < all->count; i++) {
		const struct container *image = &all->items[i];
		const char *label = image->names.count ? image->names.items[0] : image->ref ?: "";

		buffer_format(&known, "%s%s", i ? ", " : "", *label ? label : "one with no name");
		if (match_of(image, name) > match_of(&chosen, name))
			chosen = *image;
	}
	if (all->count > 1 && !match_of(&chosen, name))
		return error_set(
			err, ERROR_INVALID,
			"it holds %zu images (%.400s) and none is called '%s'; give one of "
			"those names, or NAME:TAG for a tag",
			all->count, known.data, name);
	chosen.names = (struct strings){ &name, 1 };
	return container_import(source, &chosen, err);
}

static int import_containers(const struct container_source *source, const struct containers *all,
                             const char *name, struct error *err)
{
	if (!all->count)
		return error_set(err, ERROR_INVALID, "it lists no image for Linux");
	if (name)
		return import_chosen(source, all, name, err);
	for (size_t i = 0; i < all->count; i++)
		if (!all->items[i].names.count && !source->job->takes_untagged)
			return archive_fail_unnamed(err);
	for (size_t i = 0; i < all->count; i++)
		if (container_import(source, &all->items[i], err) < 0)
			return all->items[i].names.count
			               ? error_wrap(err, "%s", all->items[i].names.items[0])
			               : -1;
	return 0;
}

/* Returns 0 if the directory is a plain root file system, and 1 once it is imported. */
static int import_if_container(const struct container_source *source, const char *name,
                               struct error *err)
{
	struct containers all = { 0 };
	int found = saved_list(source, &all, err);

	if (found == 0)
		found = oci_list(source, &all, err);
	return found > 0 && import_containers(source, &all, name, err) < 0 ? -1 : found;
}

static int store_root(struct job *job, const struct layer_target *target, const char *root,
                      const char *name, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(target->root_fd, ".");

	if (!dir || !file_next_entry(dir))
		return error_set(err, ERROR_INVALID, "it is empty");
	return job_store_tree(job, root, &(struct image){ .created_s = target->newest_s },
	                      &(struct strings){ &name, 1 }, err);
}

int archive_import(struct job *job, int fd, const char *name, struct error *err)
{
	struct unpack_budget budget = unpack_budget_start(job->max_bytes);
	struct stat info;
	const char *root;
	AUTO_CLOSE int root_fd = job_open_directory(job, "root", &root, err);
	struct layer_target target = { .root_fd = root_fd, .budget = &budget };

	if (root_fd < 0)
		return -1;
	if (fstat(fd, &info) < 0)
		return error_errno(err, "examine it");

	bool is_directory = S_ISDIR(info.st_mode);
	if (!is_directory) {
		/* Layers that are compressed once more earn nothing for that. */
		unpack_budget_earn(&budget, (uint64_t)info.st_size);
		budget.fixed = true;
		if (layer_unpack(&target, fd, err) < 0)
			return -1;
		budget.spent_bytes = 0;
	}
	int imported = import_if_container(
		&(struct container_source){ job, is_directory ? fd : root_fd, &budget }, name, err);
	if (imported != 0)
		return imported < 0 ? -1 : 0;
	if (!name)
		return archive_fail_unnamed(err);

	unpack_budget_earn(&budget, UINT64_MAX); /* a directory cannot expand */
	if (is_directory && layer_copy(&target, fd, err) < 0)
		return -1;
	return store_root(job, &target, root, name, err);
}

/* store.c - changing the catalog. */
#include "image/store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sha256.h"
#include "catalog/reference.h"
#include "image/sweep.h"

#define LINK_START "../blobs/"
#define TEMPORARY_LINK "tmp/name"

int image_store_lock(const struct paths *paths, int operation, struct error *err)
{
	static const char *const parts[] = { "blobs", "names", "pins", "layers", "tmp" };

	if (paths_make(paths->images, err) < 0)
		return -1;
	AUTO_CLOSE int fd = open(paths->images, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
		return error_errno(err, "lock %s", paths->images);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (file_make_dirs(fd, parts[i], 0700, err) < 0)
			return error_wrap(err, "%s", paths->images);
	return take_fd(&fd);
}

static int sync_directory(int store_fd, const char *path, struct error *err)
{
	AUTO_CLOSE int fd = openat(store_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || fsync(fd) < 0 ? error_errno(err, "sync the store's %s", path) : 0;
}

static const char *link_of(struct arena *arena, const char *name)
{
	return arena_format(arena, "names/%s", reference_to_file(arena, name));
}

static int set_name(int store_fd, const char *name, const char *digest, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *link = link_of(&arena, name);

	if (strncmp(name, "sha256:", 7) == 0 || sha256_is_hex(name))
		return error_set(err, ERROR_INVALID,
		                 "'%s' looks like a digest; choose another name", name);

	/* The image that had the name starts its grace period; see sweep.h. */
	utimensat(store_fd, link, NULL, 0);
	unlinkat(store_fd, TEMPORARY_LINK, 0);
	if (symlinkat(arena_format(&arena, LINK_START "%s.meta", digest), store_fd,
	              TEMPORARY_LINK) < 0 ||
	    renameat(store_fd, TEMPORARY_LINK, store_fd, link) < 0)
		return error_errno(err, "name the image '%s'", name);

	const char *untagged = arena_format(&arena, CATALOG_UNTAGGED "%.12s", digest);
	if (strcmp(name, untagged) != 0)
		unlinkat(store_fd, link_of(&arena, untagged), 0);
	return sync_directory(store_fd, "names", err);
}

/* An existing layer stays: it may be in use, and is more trusted than an imported one. */
static int add_layers(int store_fd, const char *digest, const char *from, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSEDIR DIR *dir = opendir(from);
	const char *to = arena_format(&arena, "layers/%s", digest);

	if (!dir)
		return error_errno(err, "open %s", from);
	if (file_make_dirs(store_fd, to, 0700, err) < 0)
		return -1;
	for (struct dirent *entry; (entry = file_next_entry(dir));) {
		const char *path = arena_format(&arena, "%s/%s", to, entry->d_name);
		if (faccessat(store_fd, path, F_OK, 0) < 0 &&
		    renameat(dirfd(dir), entry->d_name, store_fd, path) < 0)
			return error_errno(err, "store %s", path);
	}
	return sync_directory(store_fd, to, err);
}

int image_store_add(const struct paths *paths, const struct image *image,
                    const struct strings *names, const char *layers_dir, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int store_fd = image_store_lock(paths, LOCK_EX, err);
	const char *stem = arena_format(&arena, "%s/blobs/%s", paths->images, image->digest);

	if (store_fd < 0)
		return -1;
	metadata_format(image, &text);
	if (text.size > METADATA_MAX_BYTES)
		return error_set(err, ERROR_INVALID, "its description is over the limit of 1 MiB");

	/* A file of the same name has the same content unless it was damaged, which this mends. */
	if (chmod(image->path, 0400) < 0 ||
	    rename(image->path, arena_format(&arena, "%s.sqsh", stem)) < 0)
		return error_errno(err, "store %s.sqsh", stem);
	if (file_replace(arena_format(&arena, "%s.meta", stem), text.data, text.size, err) < 0 ||
	    (layers_dir && add_layers(store_fd, image->digest, layers_dir, err) < 0))
		return -1;
	for (size_t i = 0; i < names->count; i++)
		if (set_name(store_fd, names->items[i], image->digest, err) < 0)
			return -1;
	sweep_in_passing(paths, store_fd);
	return 0;
}

int image_store_tag(struct arena *arena, const struct paths *paths, const char *existing,
                    const char *name, struct image *out, struct error *err)
{
	AUTO_CLOSE int store_fd = image_store_lock(paths, LOCK_EX, err);

	if (store_fd < 0 || catalog_describe(arena, paths, existing, out, err) < 0 ||
	    set_name(store_fd, name, out->digest, err) < 0)
		return -1;
	out->name = name;
	sweep_in_passing(paths, store_fd);
	return 0;
}

/* Reads no description, so that a damaged image can be removed. Returns the digest. */
static const char *remove_name(struct arena *arena, int store_fd, const char *name,
                               struct strings *removed)
{
	const char *link = link_of(arena, name);
	const char *digest = sweep_named_digest(arena, store_fd, link);

	if (unlinkat(store_fd, link, 0) < 0)
		return NULL;
	strings_add(arena, removed, name);
	return digest;
}

static const char *remove_digest(struct arena *arena, const struct paths *paths, int store_fd,
                                 const char *hex, struct strings *removed, struct error *err)
{
	struct images all;
	struct image image;

	if (catalog_describe(arena, paths, hex, &image, err) < 0) {
		if (err->kind == ERROR_NOT_FOUND)
			error_set(err, ERROR_NOT_FOUND,
			          "there is no image '%s'; see: tuckbox image ls", hex);
		return NULL;
	}
	if (catalog_list(arena, paths, &all, err) < 0)
		return NULL;
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].digest && strcmp(all.items[i].digest, image.digest) == 0)
			remove_name(arena, store_fd, all.items[i].name, removed);
	return image.digest;
}

int image_store_remove(struct arena *arena, const struct paths *paths, const char *typed,
                       struct strings *removed, struct error *err)
{
	const char *name = reference_normalise(arena, typed, err);
	AUTO_CLOSE int store_fd = name ? image_store_lock(paths, LOCK_EX, err) : -1;

	if (store_fd < 0)
		return -1;
	const char *digest = remove_name(arena, store_fd, name, removed);
	if (!digest && errno != ENOENT)
		return error_errno(err, "remove the name '%s'", name);
	if (!digest)
		digest = remove_digest(arena, paths, store_fd, name, removed, err);
	if (!digest || sync_directory(store_fd, "names", err) < 0)
		return -1;
	return sweep_store(paths, store_fd, *digest ? digest : NULL, err);
}

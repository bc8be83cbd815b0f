/* catalog.c - finding the images that this user has. */
#include "catalog/catalog.h"

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sha256.h"
#include "base/suggest.h"
#include "catalog/architecture.h"
#include "catalog/language.h"
#include "catalog/reference.h"

static int read_description(struct arena *arena, const struct paths *paths, const char *file,
                            struct image *out, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *path = arena_format(arena, "%s/%s", paths->images, file);

	if (file_read(AT_FDCWD, path, METADATA_MAX_BYTES, &text, err) < 0 ||
	    metadata_parse(arena, text.data, out, err) < 0)
		return -1;
	if (!out->digest)
		return error_set(err, ERROR_INVALID, "its description has no digest");
	out->path = arena_format(arena, "%s/blobs/%s.sqsh", paths->images, out->digest);
	return 0;
}

static int read_named(struct arena *arena, const struct paths *paths, const char *name,
                      struct image *out, struct error *err)
{
	const char *file = arena_format(arena, "names/%s", reference_to_file(arena, name));

	return read_description(arena, paths, file, out, err);
}

/* Fails with ENOENT unless `name` is the start of exactly one digest. */
static int read_by_digest(struct arena *arena, const struct paths *paths, const char *name,
                          struct image *out, struct error *err)
{
	const char *hex = strncmp(name, "sha256:", 7) == 0 ? name + 7 : name;
	AUTO_CLOSEDIR DIR *dir = opendir(arena_format(arena, "%s/blobs", paths->images));
	const char *file = NULL;
	size_t matches = 0;

	for (struct dirent *entry; dir && strlen(hex) >= 12 && (entry = file_next_entry(dir));)
		if (strncmp(entry->d_name, hex, strlen(hex)) == 0 &&
		    strcmp(strchrnul(entry->d_name, '.'), ".meta") == 0) {
			file = arena_format(arena, "blobs/%s", entry->d_name);
			matches++;
		}
	errno = ENOENT;
	return matches == 1 ? read_description(arena, paths, file, out, err)
	                    : error_errno(err, "find %s", name);
}

static bool has_recipe(struct arena *arena, const struct paths *paths, const char *name)
{
	for (int i = 0; i < PATHS_PLACE_COUNT; i++) {
		const char *place = paths_place(arena, paths, i, "rootfs");
		if (access(arena_format(arena, "%s/%s/recipe.ini", place, name), F_OK) == 0)
			return true;
	}
	return false;
}

static int say_how_to_get(struct arena *arena, const struct paths *paths, const char *name,
                          struct error *err)
{
	struct language language;
	struct error ignored;

	if (has_recipe(arena, paths, name))
		return error_remedy(err, "build it with: tuckbox image build %s", name);
	if (strncmp(name, "sha256:", strlen("sha256:")) == 0)
		return error_remedy(err,
		                    "a digest cannot be pulled by itself; see tuckbox image ls");
	if (language_find(arena, paths, name, &language, &ignored) < 0)
		return error_remedy(
			err,
			"get it with: tuckbox image pull %s (or: tuckbox image import FILE %s)",
			name, name);
	if (strcmp(language.name, name) != 0)
		return error_remedy(err, "the image of that language is called %s", language.name);
	/* What a registry has under this name need not be the language's. */
	return error_remedy(
		err, "name an image that has the language with: tuckbox image tag IMAGE %s", name);
}

static int fail_missing(struct arena *arena, const struct paths *paths, const char *name,
                        struct error *err)
{
	struct suggestion suggestion = { .typed = name };
	struct images known = { 0 };

	catalog_list(arena, paths, &known, err);
	for (size_t i = 0; i < known.count; i++)
		if (known.items[i].digest)
			suggest_offer(&suggestion, known.items[i].name);
	if (suggestion.best && suggestion.distance <= 2 && strlen(name) > 4)
		error_set(err, ERROR_NOT_FOUND, "there is no image '%s' (did you mean '%s'?)", name,
		          suggestion.best);
	else
		error_set(err, ERROR_NOT_FOUND, "there is no image '%s'", name);
	return say_how_to_get(arena, paths, name, err);
}

int catalog_describe(struct arena *arena, const struct paths *paths, const char *name,
                     struct image *out, struct error *err)
{
	name = reference_normalise(arena, name, err);
	if (!name)
		return -1;
	if (read_named(arena, paths, name, out, err) == 0 ||
	    (err->errnum == ENOENT && read_by_digest(arena, paths, name, out, err) == 0)) {
		out->name = name;
		return 0;
	}
	if (err->errnum == ENOENT)
		return fail_missing(arena, paths, name, err);
	error_wrap(err, "image '%s'", name);
	return err->kind == ERROR_INVALID ? say_how_to_get(arena, paths, name, err) : -1;
}

int catalog_find(struct arena *arena, const struct paths *paths, const char *name,
                 struct image *out, struct error *err)
{
	const char *native = architecture_native()->name;
	struct stat info;

	if (catalog_describe(arena, paths, name, out, err) < 0)
		return -1;
	if (out->arch && strcmp(out->arch, native) != 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "image '%s' is for the %s architecture and this machine is %s; "
		                 "export it, and import it on such a machine",
		                 out->name, out->arch, native);
	if (stat(out->path, &info) < 0)
		error_errno(err, "image '%s' is damaged: %s", out->name, out->path);
	else if ((uint64_t)info.st_size != out->size_bytes)
		error_set(err, ERROR_INVALID, "image '%s' is damaged: %s was cut or changed",
		          out->name, out->path);
	else
		return 0;
	return say_how_to_get(arena, paths, out->name, err);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct image *)a)->name, ((const struct image *)b)->name);
}

int catalog_list(struct arena *arena, const struct paths *paths, struct images *out,
                 struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = opendir(arena_format(arena, "%s/names", paths->images));

	*out = (struct images){ 0 };
	if (!dir)
		return errno == ENOENT ? 0 : error_errno(err, "list %s/names", paths->images);
	for (struct dirent *entry; (entry = file_next_entry(dir));) {
		const char *name = reference_from_file(arena, entry->d_name);
		struct image *image = LIST_ADD(arena, out);
		struct error unreadable;

		if (read_named(arena, paths, name, image, &unreadable) < 0)
			*image = (struct image){ 0 };
		image->name = name;
	}
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), by_name);
	return 0;
}

static const char *pin_path(struct arena *arena, const char *digest, const char *dependent)
{
	return arena_format(arena, "pins/%s.%.16s", digest,
	                    sha256_of(dependent, strlen(dependent)).text);
}

int catalog_pin(const struct paths *paths, const struct image *image, const char *dependent,
                struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int dir_fd = open(paths->images, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const char *pin = pin_path(&arena, image->digest, dependent);

	if (dir_fd < 0 || TEMP_FAILURE_RETRY(flock(dir_fd, LOCK_SH)) < 0)
		return error_errno(err, "lock %s", paths->images);
	if (access(image->path, F_OK) < 0)
		return error_set(err, ERROR_NOT_FOUND, "image '%s' was just removed", image->name);
	if (symlinkat(dependent, dir_fd, pin) < 0 && errno != EEXIST)
		return error_errno(err, "create %s/%s", paths->images, pin);
	return 0;
}

void catalog_unpin(const struct paths *paths, const char *digest, const char *dependent)
{
	AUTO_ARENA struct arena arena = { 0 };

	unlink(arena_format(&arena, "%s/%s", paths->images, pin_path(&arena, digest, dependent)));
}

static bool is_missing(struct arena *arena, const struct paths *paths, const char *name)
{
	struct image image;
	struct error err;

	return catalog_describe(arena, paths, name, &image, &err) < 0 &&
	       err.kind == ERROR_NOT_FOUND;
}

const char *language_image(struct arena *arena, const struct paths *paths,
                           const struct language *language)
{
	const struct strings *others = &language->other_images;

	if (others->count && is_missing(arena, paths, language->name))
		for (size_t i = 0; i < others->count; i++)
			if (!is_missing(arena, paths, others->items[i]))
				return others->items[i];
	return language->name;
}

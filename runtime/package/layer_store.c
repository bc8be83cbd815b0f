/* layer_store.c - adding, listing and removing layers of packages. */
#include "package/layer_store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/sha256.h"
#include "base/tree.h"
#include "contract/report.h"
#include "image/pack.h"
#include "image/sweep.h"

#define ASKED "asked "
#define INSTALLED "installed "

enum { LIST_MAX_BYTES = 4 << 20, LIST_LINE_BYTES = 512 };

/* Beside the layers, so that a finished one is moved there and not copied. */
static const char *staging_root(struct arena *arena, const struct paths *paths)
{
	return arena_format(arena, "%s/layer-drafts", paths->images);
}

static int lock_dir(const char *dir, int how, struct error *err)
{
	AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, how)) < 0)
		return error_errno(err, "lock %s", dir);
	return take_fd(&fd);
}

static int empty_dir(int dir_fd, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(dir_fd, ".");

	for (const struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (tree_remove(dir_fd, entry->d_name, err) < 0)
			return -1;
	return 0;
}

int layer_store_claim(struct arena *arena, const struct paths *paths, const char *key,
                      const char **dir, struct error *err)
{
	*dir = arena_format(arena, "%s/%s", staging_root(arena, paths), key);
	/* The process that holds the lock removes the directory at the end, so check that it
	 * remains. */
	for (bool waiting = false;;) {
		struct stat held;

		if (paths_make(*dir, err) < 0 && err->errnum != ENOENT)
			return -1;
		AUTO_CLOSE int fd = lock_dir(*dir, waiting ? LOCK_EX : LOCK_EX | LOCK_NB, err);
		if (fd < 0 && err->errnum == EWOULDBLOCK) {
			report_line("waiting for another run that installs the same packages");
			waiting = true;
		} else if (fd < 0 && err->errnum != ENOENT) {
			return -1;
		} else if (fd >= 0 && fstat(fd, &held) == 0 && held.st_nlink > 0) {
			return empty_dir(fd, err) < 0 ? -1 : take_fd(&fd);
		}
	}
}

static int digest_and_sync(const char *path, struct sha256_hex *out, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sha256 hash = sha256_start();
	char chunk[1 << 16];
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, chunk, sizeof(chunk))) > 0)
		sha256_add(&hash, chunk, (size_t)got);
	if (got < 0 || fchmod(fd, 0400) < 0 || fsync(fd) < 0)
		return error_errno(err, "finish %s", path);
	*out = sha256_finish(&hash);
	return 0;
}

/* The first line of `text`, in printable ASCII: an install script may have written it. */
static void add_line(struct buffer *out, const char *prefix, const char *text)
{
	buffer_add_text(out, prefix);
	for (size_t i = 0; text[i] && text[i] != '\n' && i < LIST_LINE_BYTES; i++)
		buffer_add(out, text[i] >= ' ' && text[i] <= '~' ? &text[i] : "?", 1);
	buffer_add_text(out, "\n");
}

static int write_list(struct arena *arena, const char *path, const struct strings *specs,
                      const char *installed, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings lines = { 0 };

	for (size_t i = 0; i < specs->count; i++)
		add_line(&text, ASKED, specs->items[i]);
	strings_split(arena, &lines, installed, "\n");
	for (size_t i = 0; i < lines.count && text.size < LIST_MAX_BYTES / 2; i++)
		add_line(&text, INSTALLED, lines.items[i]);
	return file_replace(path, text.data, text.size, err);
}

static int write_record(const char *path, const struct installer *installer, const char *digest,
                        const struct strings *below, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_format(&text, "[layer]\nformat = %d\ninstaller = %s\nfile = %s\n",
	              PACKAGE_LAYER_FORMAT, installer->name, digest);
	for (size_t i = 0; i < below->count; i++)
		buffer_format(&text, "file = %s\n", below->items[i]);
	buffer_add_text(&text, "\n[environment]\n");
	for (size_t i = 0; i < installer->env.count; i++)
		buffer_format(&text, "%s\n", installer->env.items[i]);
	return file_replace(path, text.data, text.size, err);
}

int layer_store_add(const struct paths *paths, const struct package_order *order,
                    const struct installer *installer, const char *tree,
                    const struct strings *below, const char *installed, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *dir = package_layer_dir(&arena, paths, order->image_digest);
	const char *packed = arena_format(&arena, "%s.sqsh", tree);
	struct sha256_hex digest;

	if (pack_directory(tree, packed, err) < 0 || digest_and_sync(packed, &digest, err) < 0 ||
	    paths_make(dir, err) < 0)
		return -1;

	AUTO_CLOSE int lock = lock_dir(dir, LOCK_EX, err);
	if (lock < 0)
		return -1;
	if (rename(packed, arena_format(&arena, "%s/%s.sqsh", dir, digest.text)) < 0)
		return error_errno(err, "store the layer in %s", dir);
	if (write_list(&arena, arena_format(&arena, "%s/%s.list", dir, order->key), &order->specs,
	               installed, err) < 0)
		return -1;
	return write_record(arena_format(&arena, "%s/%s.ini", dir, order->key), installer,
	                    digest.text, below, err);
}

/* The digests that name the entries of `dir` which end in `suffix`. */
static struct strings list_names(struct arena *arena, const char *dir, const char *suffix)
{
	AUTO_CLOSEDIR DIR *stream = file_open_dir(AT_FDCWD, dir);
	struct strings names = { 0 };

	for (const struct dirent *entry; stream && (entry = file_next_entry(stream));) {
		const char *name = arena_copy(arena, entry->d_name, strcspn(entry->d_name, "."));
		if (sha256_is_hex(name) && strcmp(entry->d_name + SHA256_HEX_SIZE, suffix) == 0)
			strings_add(arena, &names, name);
	}
	return names;
}

static void describe(struct arena *arena, struct stored_layer *layer)
{
	const char *stem = arena_format(arena, "%s/%s", layer->dir, layer->key);
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings lines = { 0 };
	struct error ignored;
	struct stat file;

	if (stat(arena_format(arena, "%s.ini", stem), &file) == 0)
		layer->used_s = file.st_mtime;
	if (package_layer_read(arena, layer->dir, layer->key, &layer->record, &ignored) < 0)
		layer->record = (struct package_layer){ 0 };
	if (file_read(AT_FDCWD, arena_format(arena, "%s.list", stem), LIST_MAX_BYTES, &text,
	              &ignored) == 0)
		strings_split(arena, &lines, text.data, "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (strncmp(lines.items[i], ASKED, strlen(ASKED)) == 0)
			strings_add(arena, &layer->asked, lines.items[i] + strlen(ASKED));
		else if (strncmp(lines.items[i], INSTALLED, strlen(INSTALLED)) == 0)
			strings_add(arena, &layer->installed, lines.items[i] + strlen(INSTALLED));
}

static bool tops_a_layer(const struct stored_layers *all, const char *path)
{
	for (const struct stored_layer *layer = all->items; layer < all->items + all->count;
	     layer++)
		if (layer->record.paths.count && strcmp(layer->record.paths.items[0], path) == 0)
			return true;
	return false;
}

static void measure(const struct stored_layers *all, struct stored_layer *layer)
{
	const struct strings *paths = &layer->record.paths;
	struct stat file;

	for (size_t i = 0; i < paths->count; i++)
		if ((i == 0 || !tops_a_layer(all, paths->items[i])) &&
		    stat(paths->items[i], &file) == 0)
			layer->size_bytes += (uint64_t)file.st_size;
}

static struct strings list_images(struct arena *arena, const struct paths *paths)
{
	return list_names(arena, package_layer_dir(arena, paths, ""), "");
}

static int by_last_use(const void *a, const void *b)
{
	const struct stored_layer *one = a, *other = b;

	if (one->used_s != other->used_s)
		return one->used_s < other->used_s ? 1 : -1;
	return strcmp(one->key, other->key);
}

struct stored_layers layer_store_list(struct arena *arena, const struct paths *paths)
{
	const struct strings images = list_images(arena, paths);
	struct stored_layers all = { 0 };

	for (size_t i = 0; i < images.count; i++) {
		const char *dir = package_layer_dir(arena, paths, images.items[i]);
		const struct strings keys = list_names(arena, dir, ".ini");

		for (size_t j = 0; j < keys.count; j++) {
			struct stored_layer *layer = LIST_ADD(arena, &all);
			*layer = (struct stored_layer){ .key = keys.items[j],
				                        .dir = dir,
				                        .image_digest = images.items[i] };
			describe(arena, layer);
		}
	}
	for (size_t i = 0; i < all.count; i++)
		measure(&all, &all.items[i]);
	if (all.count > 0)
		qsort(all.items, all.count, sizeof(*all.items), by_last_use);
	return all;
}

/* Its list has only the first line of a spec, so its key is what decides. */
static bool is_subset(const struct stored_layer *layer, const struct package_order *order)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings shared = { 0 };

	for (size_t i = 0; i < order->specs.count; i++) {
		const char *spec = order->specs.items[i];
		const char *first_line = arena_copy(&arena, spec, strcspn(spec, "\n"));
		for (size_t j = 0; j < layer->asked.count; j++)
			if (strcmp(layer->asked.items[j], first_line) == 0)
				strings_add(&arena, &shared, spec);
	}
	return shared.count && strcmp(package_layer_key(&arena, order, &shared), layer->key) == 0;
}

const struct stored_layer *layer_store_find_smaller(struct arena *arena, const struct paths *paths,
                                                    const struct package_order *order)
{
	const struct stored_layers all = layer_store_list(arena, paths);
	const struct stored_layer *best = NULL;

	for (const struct stored_layer *layer = all.items; layer < all.items + all.count; layer++)
		if (strcmp(layer->image_digest, order->image_digest) == 0 &&
		    layer->record.installer && !package_layer_is_outdated(&layer->record) &&
		    layer->record.files.count < PACKAGE_LAYER_MAX_FILES &&
		    is_subset(layer, order) &&
		    (!best || layer->installed.count > best->installed.count))
			best = layer;
	return best;
}

/* Removes the files that no record names. A record of a newer format may name any of them. */
static int remove_orphans(const char *dir, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer named = { 0 };
	AUTO_CLOSE int lock = lock_dir(dir, LOCK_EX, err);
	const struct strings keys = list_names(&arena, dir, ".ini");
	const struct strings files = list_names(&arena, dir, ".sqsh");

	if (lock < 0)
		return -1;
	buffer_add_text(&named, "");
	for (size_t i = 0; i < keys.count; i++) {
		struct package_layer record;
		bool readable = package_layer_read(&arena, dir, keys.items[i], &record, err) == 0;
		if (!readable && err->kind == ERROR_UNSUPPORTED)
			return 0;
		for (size_t j = 0; readable && j < record.files.count; j++)
			buffer_format(&named, "%s ", record.files.items[j]);
	}
	for (size_t i = 0; i < files.count; i++)
		if (!strstr(named.data, files.items[i]) &&
		    tree_remove(lock, arena_format(&arena, "%s.sqsh", files.items[i]), err) < 0)
			return -1;
	return 0;
}

int layer_store_remove(const struct stored_layer *layer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	static const char *const suffixes[] = { "ini", "list", "retry" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *path =
			arena_format(&arena, "%s/%s.%s", layer->dir, layer->key, suffixes[i]);
		if (unlink(path) < 0 && errno != ENOENT)
			return error_errno(err, "remove %s", path);
	}
	return remove_orphans(layer->dir, err);
}

int layer_store_trim(const struct paths *paths, uint64_t max_bytes, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct stored_layers all = layer_store_list(&arena, paths);
	uint64_t bytes = 0;

	for (size_t i = 0; i < all.count; i++) {
		bytes += all.items[i].size_bytes;
		if (bytes > max_bytes && time(NULL) - all.items[i].used_s > SWEEP_GRACE_S &&
		    layer_store_remove(&all.items[i], err) < 0)
			return -1;
	}
	return 0;
}

int layer_store_sweep(const struct paths *paths, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct strings images = list_images(&arena, paths);

	for (size_t i = 0; i < images.count; i++)
		if (remove_orphans(package_layer_dir(&arena, paths, images.items[i]), err) < 0)
			return -1;
	return sweep_unlocked(staging_root(&arena, paths), err);
}

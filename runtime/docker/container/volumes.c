/* volumes.c - making, listing and removing named volumes, and filling new ones. */
#include "docker/container/volumes.h"

#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/tree.h"
#include "docker/container/fields.h"
#include "docker/container/listing.h"
#include "docker/container/mounts.h"
#include "docker/files/image_root.h"
#include "docker/notation.h"
#include "files/copy.h"

enum { RECORD_VERSION = 1 };

static const struct flag volume_fields[] = {
	{ NULL, 0, FLAG_TEXT, "Name", "", NULL },
	{ "driver", 'd', FLAG_TEXT, "Driver", "", "local" },
	{ "opt", 'o', FLAG_PAIRS, "DriverOpts", NULL, NULL },
	{ "label", 0, FLAG_PAIRS, "Labels", "", NULL },
	{ 0 },
};

static const char *path_of(struct store *store, const char *name)
{
	return arena_format(&store->arena, "%s/volumes/%s", store->settings.paths.state, name);
}

static const char *record_of(struct store *store, const char *name)
{
	return arena_format(&store->arena, "%s/%s", path_of(store, ".records"), name);
}

json_t *volumes_inspect(struct store *store, const char *name, struct error *err)
{
	const char *path = path_of(store, name);
	struct statx info;

	if (!name_is_valid(name) ||
	    statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_MTIME, &info) < 0) {
		error_set(err, ERROR_NOT_FOUND, "get %.300s: no such volume", name);
		return NULL;
	}
	json_auto_t *record = json_load_file(record_of(store, name), 0, NULL);
	int64_t created_s = (info.stx_mask & STATX_BTIME ? info.stx_btime : info.stx_mtime).tv_sec;
	return json_pack("{so ss sO? so ss sn ss}", "CreatedAt",
	                 json_sprintf("%.19sZ", time_format(created_s * NS_PER_SECOND).text),
	                 "Driver", "local", "Labels", json_object_get(record, "Labels"),
	                 "Mountpoint", document_string(path), "Name", name, "Options", "Scope",
	                 "local");
}

static int write_record(struct store *store, const char *name, json_t *labels, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *record = json_pack("{si sO}", "Version", RECORD_VERSION, "Labels", labels);

	if (document_is_zero(labels))
		return tree_remove(AT_FDCWD, record_of(store, name), err);
	document_dump(&text, record, 0);
	if (file_make_dirs(AT_FDCWD, path_of(store, ".records"), 0700, err) < 0)
		return -1;
	return file_replace(record_of(store, name), text.data, text.size, err);
}

json_t *volumes_create(struct store *store, const json_t *body, struct error *err)
{
	json_auto_t *asked = fields_check(volume_fields, body, err);
	const char *name = document_text(asked, "Name");

	name = *name ? name : id_new(&store->arena);
	if (!asked || mounts_check_volume_name(name, err) < 0)
		return NULL;
	if (access(path_of(store, name), F_OK) < 0 &&
	    (write_record(store, name, json_object_get(asked, "Labels"), err) < 0 ||
	     file_make_dirs(AT_FDCWD, path_of(store, name), 0755, err) < 0))
		return NULL;
	return volumes_inspect(store, name, err);
}

static int list_users(struct store *store, const char *name, struct containers *out,
                      struct error *err)
{
	json_auto_t *filters = json_pack("{s[s]}", "volume", name);

	return listing_containers(store, true, 0, filters, out, err);
}

static int passes(struct store *store, const json_t *volume, const json_t *filters,
                  struct error *err)
{
	struct strings names = filter_values(&store->arena, filters, "name");
	struct strings drivers = filter_values(&store->arena, filters, "driver");
	struct strings dangling = filter_values(&store->arena, filters, "dangling");
	const char *name = document_text(volume, "Name");
	AUTO_CONTAINERS struct containers users = { 0 };
	int is_named = !names.count;

	for (size_t i = 0; i < names.count && !is_named; i++)
		is_named = filter_matches_name(names.items[i], name, err);
	if (is_named < 0 || (dangling.count && list_users(store, name, &users, err) < 0))
		return -1;
	return is_named && (!drivers.count || strings_has(&drivers, "local")) &&
	       (!dangling.count || words_have("1 true True", dangling.items[0]) == !users.count) &&
	       filter_matches_labels(filters, json_object_get(volume, "Labels"));
}

json_t *volumes_list(struct store *store, const json_t *filters, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = opendir(path_of(store, ""));
	json_auto_t *found = json_object(), *volumes = json_array();

	if (filters_check(filters, "name driver dangling label", err) < 0)
		return NULL;
	for (const struct dirent *entry; dir && (entry = file_next_entry(dir));)
		json_object_set_new(found, entry->d_name,
		                    volumes_inspect(store, entry->d_name, err));

	struct strings names = document_keys(&store->arena, found);
	for (size_t i = 0; i < names.count; i++) {
		json_t *volume = json_object_get(found, names.items[i]);
		int verdict = passes(store, volume, filters, err);
		if (verdict < 0)
			return NULL;
		if (verdict)
			json_array_append(volumes, volume);
	}
	return json_pack("{sO sn}", "Volumes", volumes, "Warnings");
}

int volumes_remove(struct store *store, const char *name, bool force, struct error *err)
{
	json_auto_t *volume = volumes_inspect(store, name, err);
	AUTO_CONTAINERS struct containers users = { 0 };

	if (!volume)
		return force ? 0 : -1;
	if (list_users(store, name, &users, err) < 0)
		return -1;
	if (users.count)
		return error_set(err, ERROR_BUSY, "remove %s: volume is in use - [%s]", name,
		                 users.items[0].id);
	if (tree_remove(AT_FDCWD, path_of(store, name), err) < 0)
		return -1;
	return tree_remove(AT_FDCWD, record_of(store, name), err);
}

static int remove_below(void *context, const struct tree_entry *entry, struct error *err)
{
	(void)context;
	if (!entry->depth)
		return 0;
	return tree_remove(entry->dir_fd, entry->name, err) < 0 ? -1 : TREE_SKIP;
}

/* A volume that was filled in part would never be filled again, so a failure empties it. */
static int copy_from_image(int root_fd, const char *target, int volume_fd, struct error *err)
{
	AUTO_CLOSE int fd = file_open_in_root(root_fd, target, O_PATH | O_DIRECTORY, 0);
	const struct copy_rules rules = { .max_bytes = LIMIT_NONE, .keep_modes = true };
	struct stat root, found;

	/* /proc and /dev are not the image's. */
	if (fd < 0 || fstat(fd, &found) < 0 || fstat(root_fd, &root) < 0 ||
	    found.st_dev != root.st_dev || found.st_ino == root.st_ino)
		return 0;
	if (copy_tree(fd, ".", volume_fd, ".", &rules, err) == 0)
		return 0;
	tree_walk(volume_fd, ".", &(struct tree_visitor){ .enter = remove_below },
	          &(struct error){ 0 });
	return error_wrap(err, "copy the image's %.300s to its volume", target);
}

/* `image` is opened when first needed. */
static int prepare(const struct container *container, const struct container_mount *mount,
                   struct sandbox *image, struct error *err)
{
	if (file_make_dirs(AT_FDCWD, mount->source, 0755, err) < 0)
		return -1;

	AUTO_CLOSEDIR DIR *dir = opendir(mount->source);
	if (!dir || strstr(mount->options, "nocopy"))
		return 0;
	if (TEMP_FAILURE_RETRY(flock(dirfd(dir), LOCK_EX)) < 0)
		return error_errno(err, "lock %s", mount->source);
	if (file_next_entry(dir))
		return 0;
	if (image->channel < 0 && image_root_open(container, image, err) < 0)
		return -1;
	return copy_from_image(image->root_fd, mount->target, dirfd(dir), err);
}

int volumes_prepare(const struct container *container, struct error *err)
{
	AUTO_SANDBOX struct sandbox image = SANDBOX_NONE;

	for (size_t i = 0; i < container->mounts.count; i++)
		if (*container->mounts.items[i].name &&
		    prepare(container, &container->mounts.items[i], &image, err) < 0)
			return -1;
	return 0;
}

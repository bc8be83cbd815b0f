/* mounts.c - from Binds, Mounts, Volumes and Tmpfs to the mount points of a request. */
#include "docker/container/mounts.h"

#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "docker/container/fields.h"
#include "docker/notation.h"
#include "files/host_path.h"
#include "files/inner_path.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* These say what holds anyway, or matter only to Docker Desktop and SELinux labels. */
#define BIND_OPTIONS "rw ro z Z private rprivate nocopy consistent cached delegated"
#define TMPFS_OPTIONS "rw ro exec noexec nosuid nodev noatime relatime rprivate uid gid size mode"

enum { MAX_MOUNTS = 256 };

static const struct flag mount_fields[] = {
	{ NULL, 0, FLAG_TEXT, "Type", "", "bind volume tmpfs" },
	{ NULL, 0, FLAG_TEXT, "Source", "", NULL },
	{ NULL, 0, FLAG_TEXT, "Target", "", NULL },
	{ NULL, 0, FLAG_SWITCH, "ReadOnly", "", NULL },
	{ NULL, 0, FLAG_TEXT, "Consistency", "", NULL },
	{ NULL, 0, FLAG_TEXT, "BindOptions.Propagation", "", "private rprivate" },
	{ NULL, 0, FLAG_SWITCH, "BindOptions.CreateMountpoint", "", NULL },
	{ NULL, 0, FLAG_SWITCH, "VolumeOptions.NoCopy", "", NULL },
	{ NULL, 0, FLAG_SIZE, "TmpfsOptions.SizeBytes", "", NULL },
	{ NULL, 0, FLAG_INTEGER, "TmpfsOptions.Mode", "", NULL },
	{ 0 },
};

struct wish {
	const char *type, *source, *target;
	const char *options; /* between commas */
};

bool name_is_valid(const char *name)
{
	size_t size = strlen(name);

	return size >= 2 && size <= NAME_MAX && strspn(name, ALPHANUMERIC) &&
	       strspn(name, ALPHANUMERIC "_.-") == size;
}

static int read_options(struct arena *arena, const char *text, struct mount_point *out,
                        struct error *err)
{
	struct strings options = { 0 };

	strings_split(arena, &options, text, ",");
	for (size_t i = 0; i < options.count; i++) {
		char *value = arena_text(arena, options.items[i]);
		const char *name = strsep(&value, "=");
		int64_t size = 0;

		if (!words_have(out->kind == MOUNT_TMPFS ? TMPFS_OPTIONS : BIND_OPTIONS, name))
			return fields_refuse(err, "the mount option %.64s", options.items[i]);
		if (words_have("ro rw", name))
			out->read_only = name[1] == 'o';
		else if (words_have("exec noexec", name))
			out->no_exec = name[0] == 'n';
		else if (strcmp(name, "mode") == 0 && value)
			out->mode = strtoul(value, NULL, 8) & 01777;
		else if (strcmp(name, "size") == 0 && size_parse(value ?: "", &size, err) < 0)
			return -1;
		out->size_bytes = size ? (uint64_t)size : out->size_bytes;
	}
	return 0;
}

static bool has_target(const json_t *record, const char *target)
{
	const json_t *mounts = document_get(record, "Mounts");

	for (size_t i = 0; i < json_array_size(mounts); i++)
		if (strcmp(document_text(json_array_get(mounts, i), "Destination"), target) == 0)
			return true;
	return false;
}

/* A volume without a name lies with its container's files, and goes with them. */
static int locate_volume(struct store *store, const json_t *record, const char *name, json_t *mount,
                         struct error *err)
{
	struct arena *arena = &store->arena;
	const char *dir = arena_format(arena, "%s/volumes", store->settings.paths.state);

	if (!*name) {
		name = id_new(arena);
		dir = arena_format(arena, "%s/%s/files", store->path, document_text(record, "Id"));
	} else if (!name_is_valid(name)) {
		return error_set(
			err, ERROR_INVALID,
			"create %.200s: \"%.200s\" includes invalid characters for a local "
			"volume name, only \"" NAME_RULE "\" are allowed. If you intended to "
			"pass a host directory, use absolute path",
			name, name);
	}
	document_set(mount, "Name", json_string(name));
	document_set(mount, "Source", document_string(arena_format(arena, "%s/%s", dir, name)));
	document_set(mount, "Driver", json_string("local"));
	return 0;
}

static int add_mount(struct store *store, json_t *record, const struct wish *wish,
                     struct error *err)
{
	struct mount_point point = { .kind = *wish->type == 't' ? MOUNT_TMPFS : MOUNT_BIND };
	const char *target = inner_path_resolve(&store->arena, wish->target);

	if (*wish->target != '/' || !target[1])
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"%s\": invalid mount path: '%.200s' "
			"mount path must be absolute, and not '/'",
			wish->type, wish->target);
	if (has_target(record, target))
		return error_set(err, ERROR_INVALID, "Duplicate mount point: %.200s", target);
	if (json_array_size(document_get(record, "Mounts")) == MAX_MOUNTS)
		return error_set(err, ERROR_INVALID, "a container has at most %d mounts",
		                 MAX_MOUNTS);
	if (read_options(&store->arena, wish->options, &point, err) < 0)
		return -1;

	json_t *mount =
		json_pack("{ss ss ss ss sb ss}", "Type", wish->type, "Source", wish->source,
	                  "Destination", target, "Mode", wish->options, "RW", !point.read_only,
	                  "Propagation", *wish->type == 'b' ? "rprivate" : "");
	document_append(record, "Mounts", mount);
	return *wish->type == 'v' ? locate_volume(store, record, wish->source, mount, err) : 0;
}

/* [SOURCE:]TARGET[:OPTIONS] */
static int add_bind(struct store *store, json_t *record, const char *text, struct error *err)
{
	char *rest = arena_text(&store->arena, text);
	const char *source = strchr(text, ':') ? strsep(&rest, ":") : NULL;
	const char *target = strsep(&rest, ":");
	struct wish wish = { *text == '/' && source ? "bind" : "volume", source ?: "", target,
		             rest ?: "" };

	if ((source && !*source) || !*target || strchr(wish.options, ':'))
		return error_set(err, ERROR_INVALID, "invalid volume specification: '%.400s'",
		                 text);
	return add_mount(store, record, &wish, err);
}

static int add_described(struct store *store, json_t *record, const json_t *asked,
                         struct error *err)
{
	json_auto_t *mount = fields_check(mount_fields, asked, err);

	if (!mount)
		return -1;

	struct wish wish = { document_text(mount, "Type"), document_text(mount, "Source"),
		             document_text(mount, "Target"),
		             document_true(mount, "ReadOnly") ? "ro" : "" };
	if (!*wish.type)
		return error_set(err, ERROR_INVALID,
		                 "invalid mount config: field Type must not be empty");
	if (*wish.type == 't')
		wish.options = arena_format(
			&store->arena, "size=%lld,mode=%llo,%s",
			(long long)document_integer(mount, "TmpfsOptions.SizeBytes"),
			(long long)document_integer(mount, "TmpfsOptions.Mode") ?: 01777,
			wish.options);
	if (*wish.type == 'b' && *wish.source != '/')
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"bind\": invalid mount path: '%.400s' "
			"mount path must be absolute",
			wish.source);
	if (*wish.type == 'b' && !document_true(mount, "BindOptions.CreateMountpoint") &&
	    access(wish.source, F_OK) < 0)
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"bind\": bind source path does not "
			"exist: %.400s",
			wish.source);
	return add_mount(store, record, &wish, err);
}

int mounts_resolve(struct store *store, json_t *record, struct error *err)
{
	const json_t *host = document_get(record, "HostConfig");
	const char *target;
	json_t *item;
	size_t i;

	json_array_foreach (json_object_get(host, "Binds"), i, item)
		if (add_bind(store, record, json_string_value(item), err) < 0)
			return -1;
	json_array_foreach (json_object_get(host, "Mounts"), i, item)
		if (add_described(store, record, item, err) < 0)
			return -1;
	json_object_foreach (json_object_get(host, "Tmpfs"), target, item)
		if (add_mount(store, record,
		              &(struct wish){ "tmpfs", "", target, json_string_value(item) },
		              err) < 0)
			return -1;
	json_object_foreach (document_get(record, "Config.Volumes"), target, item)
		if (!has_target(record, inner_path_resolve(&store->arena, target)) &&
		    add_mount(store, record, &(struct wish){ "volume", "", target, "" }, err) < 0)
			return -1;
	return 0;
}

/* Docker follows any link to a source, and programs rely on that. But one that lies in another of
 * the container's volumes may be the container's own work. */
static int check_sources(const json_t *mounts, struct error *err)
{
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		const json_t *volume = json_array_get(mounts, i);

		for (size_t j = 0; j < json_array_size(mounts) && document_true(volume, "RW"); j++)
			if (host_path_check_below(
				    document_text(json_array_get(mounts, j), "Source"),
				    document_text(volume, "Source"), err) < 0)
				return -1;
	}
	return 0;
}

static int request_mount(struct arena *arena, const json_t *mount, struct request *request,
                         struct error *err)
{
	const char *source = document_text(mount, "Source");
	const char *target = document_text(mount, "Destination");
	struct mount_point *point = LIST_ADD(arena, &request->mounts);

	if (strcmp(document_text(mount, "Type"), "tmpfs") != 0) {
		*point = (struct mount_point){ .kind = MOUNT_BIND,
			                       .source = source,
			                       .target = target,
			                       .read_only = !document_true(mount, "RW") };
		return file_make_dirs(AT_FDCWD, source, 0755, err);
	}
	*point = (struct mount_point){ .kind = MOUNT_TMPFS,
		                       .target = target,
		                       .size_bytes = request->limits.value[LIMIT_MEMORY],
		                       .mode = 01777,
		                       .no_exec = true };
	return read_options(arena, document_text(mount, "Mode"), point, err);
}

int mounts_request(const struct container *container, struct request *request, struct error *err)
{
	struct arena *arena = &container->store->arena;
	json_t *mount;
	size_t i;

	if (check_sources(document_get(container->record, "Mounts"), err) < 0)
		return -1;
	if (!has_target(container->record, "/dev/shm"))
		*LIST_ADD(arena, &request->mounts) = (struct mount_point){
			.kind = MOUNT_TMPFS,
			.target = "/dev/shm",
			.size_bytes =
				(uint64_t)document_integer(container->record, "HostConfig.ShmSize"),
			.mode = 01777,
		};
	json_array_foreach (document_get(container->record, "Mounts"), i, mount)
		if (request_mount(arena, mount, request, err) < 0)
			return -1;
	return 0;
}

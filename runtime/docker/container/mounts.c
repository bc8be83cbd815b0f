/* mounts.c - from Binds, Mounts, Volumes and Tmpfs to the mount points of a request. */
#include "docker/container/mounts.h"

#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "docker/container/fields.h"
#include "docker/notation.h"
#include "files/host_path.h"
#include "files/inner_path.h"

/* Most of these ask for the default, or matter only to Docker Desktop and SELinux. */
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

static bool has_target(const struct container *container, const char *target)
{
	for (size_t i = 0; i < container->mounts.count; i++)
		if (strcmp(container->mounts.items[i].target, target) == 0)
			return true;
	return false;
}

int mounts_check_volume_name(const char *name, struct error *err)
{
	if (name_is_valid(name))
		return 0;
	return error_set(err, ERROR_INVALID,
	                 "create %.200s: \"%.200s\" includes invalid characters for a local "
	                 "volume name, only \"" NAME_RULE "\" are allowed. If you intended to "
	                 "pass a host directory, use absolute path",
	                 name, name);
}

/* An anonymous volume is kept with its container's files, and is removed with them. */
static int locate_volume(const struct container *container, struct container_mount *mount,
                         struct error *err)
{
	struct arena *arena = &container->store->arena;
	const char *dir = arena_format(arena, "%s/volumes", container->store->settings.paths.state);
	const char *name = mount->source;

	if (!*name) {
		name = id_new(arena);
		dir = arena_format(arena, "%s/files", container->path);
	} else if (mounts_check_volume_name(name, err) < 0) {
		return -1;
	}
	mount->name = name;
	mount->source = arena_format(arena, "%s/%s", dir, name);
	return 0;
}

static int add_mount(struct container *container, const struct container_mount *asked,
                     struct error *err)
{
	struct mount_point point = { .kind = *asked->type == 't' ? MOUNT_TMPFS : MOUNT_BIND };
	const char *target = inner_path_resolve(&container->store->arena, asked->target);

	if (*asked->target != '/' || !target[1])
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"%s\": invalid mount path: '%.200s' "
			"mount path must be absolute, and not '/'",
			asked->type, asked->target);
	if (has_target(container, target))
		return error_set(err, ERROR_INVALID, "Duplicate mount point: %.200s", target);
	if (container->mounts.count == MAX_MOUNTS)
		return error_set(err, ERROR_INVALID, "a container has at most %d mounts",
		                 MAX_MOUNTS);
	if (read_options(&container->store->arena, asked->options, &point, err) < 0)
		return -1;

	struct container_mount *mount = LIST_ADD(&container->store->arena, &container->mounts);
	*mount = *asked;
	mount->name = "";
	mount->target = target;
	mount->writable = !point.read_only;
	return *mount->type == 'v' ? locate_volume(container, mount, err) : 0;
}

/* [SOURCE:]TARGET[:OPTIONS] */
static int add_bind(struct container *container, const char *text, struct error *err)
{
	char *rest = arena_text(&container->store->arena, text);
	const char *source = strchr(text, ':') ? strsep(&rest, ":") : NULL;
	const char *target = strsep(&rest, ":");
	struct container_mount asked = { .type = *text == '/' && source ? "bind" : "volume",
		                         .source = source ?: "",
		                         .target = target,
		                         .options = rest ?: "" };

	if ((source && !*source) || !*target || strchr(asked.options, ':'))
		return error_set(err, ERROR_INVALID, "invalid volume specification: '%.400s'",
		                 text);
	return add_mount(container, &asked, err);
}

static int add_described(struct container *container, const json_t *item, struct error *err)
{
	json_auto_t *mount = fields_check(mount_fields, item, err);

	if (!mount)
		return -1;

	struct arena *arena = &container->store->arena;
	struct container_mount asked = { .type = arena_text(arena, document_text(mount, "Type")),
		                         .source =
		                                 arena_text(arena, document_text(mount, "Source")),
		                         .target = document_text(mount, "Target"),
		                         .options = document_true(mount, "ReadOnly") ? "ro" : "" };
	if (!*asked.type)
		return error_set(err, ERROR_INVALID,
		                 "invalid mount config: field Type must not be empty");
	if (document_true(mount, "VolumeOptions.NoCopy"))
		asked.options = *asked.options ? "ro,nocopy" : "nocopy";
	if (*asked.type == 't')
		asked.options = arena_format(
			arena, "size=%lld,mode=%llo,%s",
			(long long)document_integer(mount, "TmpfsOptions.SizeBytes"),
			(long long)document_integer(mount, "TmpfsOptions.Mode") ?: 01777,
			asked.options);
	if (*asked.type == 'b' && *asked.source != '/')
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"bind\": invalid mount path: '%.400s' "
			"mount path must be absolute",
			asked.source);
	if (*asked.type == 'b' && !document_true(mount, "BindOptions.CreateMountpoint") &&
	    access(asked.source, F_OK) < 0)
		return error_set(
			err, ERROR_INVALID,
			"invalid mount config for type \"bind\": bind source path does not "
			"exist: %.400s",
			asked.source);
	return add_mount(container, &asked, err);
}

int mounts_resolve(struct container *container, struct error *err)
{
	const json_t *host = document_get(container->document, "HostConfig");
	const char *target;
	json_t *item;
	size_t i;

	json_array_foreach (json_object_get(host, "Binds"), i, item)
		if (add_bind(container, json_string_value(item), err) < 0)
			return -1;
	json_array_foreach (json_object_get(host, "Mounts"), i, item)
		if (add_described(container, item, err) < 0)
			return -1;
	json_object_foreach (json_object_get(host, "Tmpfs"), target, item)
		if (add_mount(container,
		              &(struct container_mount){ "tmpfs", .source = "", .target = target,
		                                         .options = json_string_value(item) },
		              err) < 0)
			return -1;
	json_object_foreach (document_get(container->document, "Config.Volumes"), target, item)
		if (!has_target(container, inner_path_resolve(&container->store->arena, target)) &&
		    add_mount(container,
		              &(struct container_mount){ "volume", .source = "", .target = target,
		                                         .options = "" },
		              err) < 0)
			return -1;
	return 0;
}

/* Docker follows any link to a source, and programs rely on that. But the container itself may
 * have made a link that lies in another of its volumes. */
static int check_sources(const struct container_mounts *mounts, struct error *err)
{
	for (size_t i = 0; i < mounts->count; i++)
		for (size_t j = 0; j < mounts->count && mounts->items[i].writable; j++)
			if (host_path_check_below(mounts->items[j].source, mounts->items[i].source,
			                          err) < 0)
				return -1;
	return 0;
}

static int request_mount(struct arena *arena, const struct container_mount *mount,
                         struct request *request, struct error *err)
{
	const char *source = mount->source, *target = mount->target;
	struct mount_point *point = LIST_ADD(arena, &request->mounts);

	if (strcmp(mount->type, "tmpfs") != 0) {
		*point = (struct mount_point){ .kind = MOUNT_BIND,
			                       .source = source,
			                       .target = target,
			                       .read_only = !mount->writable,
			                       .counts_as_disk = mount->writable && *mount->name };
		return file_make_dirs(AT_FDCWD, source, 0755, err);
	}
	*point = (struct mount_point){ .kind = MOUNT_TMPFS,
		                       .target = target,
		                       .size_bytes = request->limits.value[LIMIT_MEMORY],
		                       .mode = 01777,
		                       .no_exec = true };
	return read_options(arena, mount->options, point, err);
}

int mounts_request(const struct container *container, struct request *request, struct error *err)
{
	struct arena *arena = &container->store->arena;

	if (check_sources(&container->mounts, err) < 0)
		return -1;
	if (!has_target(container, "/dev/shm"))
		*LIST_ADD(arena, &request->mounts) = (struct mount_point){
			.kind = MOUNT_TMPFS,
			.target = "/dev/shm",
			.size_bytes = (uint64_t)container->config.shm_bytes,
			.mode = 01777,
		};
	for (size_t i = 0; i < container->mounts.count; i++)
		if (request_mount(arena, &container->mounts.items[i], request, err) < 0)
			return -1;
	return 0;
}

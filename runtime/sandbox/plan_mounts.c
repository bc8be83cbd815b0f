/* plan_mounts.c - the writable directories of a sandbox, and its binds. */
#include <string.h>
#include <sys/stat.h>

#include "files/device.h"
#include "files/host_path.h"
#include "files/inner_path.h"
#include "sandbox/planner.h"

static const struct mount_point disks[] = {
	{ .kind = MOUNT_DISK, .target = SPEC_WORKSPACE, .mode = 0755 },
	{ .kind = MOUNT_DISK, .target = "/tmp", .mode = 01777 },
	{ .kind = MOUNT_DISK, .target = "/var/tmp", .mode = 01777 },
	{ .kind = MOUNT_DISK, .target = "/dev/shm", .mode = 01777 },
	{ .kind = MOUNT_DISK, .target = PLAN_HOME, .mode = 0755 },
	{ .kind = MOUNT_DISK, .target = "/run/lock", .mode = 01777 },
};

/* A mount comes before those below it, which it would otherwise hide. */
static void insert_mount(struct arena *arena, struct mount_points *mounts,
                         const struct mount_point *mount)
{
	size_t at = 0;

	while (at < mounts->count && (strcmp(mounts->items[at].target, mount->target) == 0 ||
	                              !inner_path_within(mounts->items[at].target, mount->target)))
		at++;
	struct mount_point *last = LIST_ADD(arena, mounts);
	memmove(&mounts->items[at + 1], &mounts->items[at],
	        (size_t)(last - &mounts->items[at]) * sizeof(*last));
	mounts->items[at] = *mount;
}

/* A bind that was asked for as a device has the mode S_IFCHR. One of /dev/null needs no asking. */
static int inspect_device(const struct planner *planner, struct mount_point *bind,
                          const struct stat *node, struct error *err)
{
	if (!S_ISCHR(bind->mode) && !device_is_harmless(node))
		return error_set(err, ERROR_INVALID, "%s is a device; use --device", bind->source);
	if (device_check(planner->arena, bind->source, node, err) < 0)
		return -1;
	bind->mode |= S_IFCHR;
	bind->read_only = true;
	device_add_sysfs(planner->arena, node->st_rdev, &planner->plan->spec.files);
	return 0;
}

static int inspect_source(const struct planner *planner, struct mount_point *bind,
                          struct error *err)
{
	AUTO_FREE char *real = realpath(bind->source, NULL);
	struct stat seen;

	if (!real || stat(real, &seen) < 0) {
		error_errno(err, "%s", bind->source);
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID;
		return error_remedy(err, "name a file or directory of the host that exists");
	}
	if ((S_ISCHR(bind->mode) || S_ISCHR(seen.st_mode) || S_ISBLK(seen.st_mode)) &&
	    inspect_device(planner, bind, &seen, err) < 0)
		return -1;
	bind->source = arena_text(planner->arena, real);
	bind->device = seen.st_dev;
	bind->inode = seen.st_ino;
	bind->is_file = !S_ISDIR(seen.st_mode);
	return 0;
}

static int add_mount(const struct planner *planner, struct mount_point mount, struct error *err)
{
	struct spec *spec = &planner->plan->spec;

	if (mount_has_source(&mount) && inspect_source(planner, &mount, err) < 0)
		return -1;
	mount.target = inner_path_resolve(planner->arena, mount.target);
	if (strcmp(mount.target, "/") == 0 || inner_path_within(mount.target, "/proc") ||
	    (!spec->hide_code && inner_path_within(mount.target, SPEC_CODE_DIR)))
		return error_set(err, ERROR_INVALID,
		                 "%s belongs to the sandbox; choose another path, such as /data",
		                 mount.target);
	insert_mount(planner->arena, &spec->mounts, &mount);
	return 0;
}

/* Read from the right, since only the host's path may hold a colon. */
static int add_bind(const struct planner *planner, const char *text, struct error *err)
{
	char *source = arena_text(planner->arena, text);
	char *colon = strrchr(source, ':');
	bool writable = colon && strcmp(colon, ":rw") == 0;

	if (writable || (colon && strcmp(colon, ":ro") == 0)) {
		*colon = '\0';
		colon = strrchr(source, ':');
	}
	if (!colon || colon == source || colon[1] != '/')
		return error_set(
			err, ERROR_INVALID,
			"--bind %s: write HOST:PATH or HOST:PATH:rw with an absolute PATH, "
			"such as ./data:/data",
			text);
	*colon = '\0';

	const struct mount_point bind = {
		.kind = MOUNT_BIND, .source = source, .target = colon + 1, .read_only = !writable
	};
	if (host_path_check(source, err) < 0 || add_mount(planner, bind, err) < 0)
		return error_wrap(err, "--bind");
	return 0;
}

/* The names in /dev/serial/by-path have colons, but none before a slash. */
static int add_device(const struct planner *planner, const char *text, struct error *err)
{
	const char *suffix = strrchr(text, ':') ?: "";
	const bool read_only = strcmp(suffix, ":ro") == 0;

	if (read_only || strcmp(suffix, ":rw") == 0)
		text = arena_copy(planner->arena, text, (size_t)(suffix - text));

	const char *colon = strstr(text, ":/");
	const char *source =
		colon ? arena_copy(planner->arena, text, (size_t)(colon - text)) : text;
	const struct mount_point bind = { .kind = MOUNT_BIND,
		                          .source = source,
		                          .target = colon ? colon + 1 : text,
		                          .mode = read_only ? SPEC_READ_ONLY_DEVICE : S_IFCHR };

	if (*bind.target != '/')
		return error_set(err, ERROR_INVALID,
		                 "--device %s: write HOST or HOST:PATH with an absolute path, such "
		                 "as /dev/ttyUSB0",
		                 text);
	/* No new file could be written in a directory above it. */
	if (read_only &&
	    !inner_path_within(inner_path_resolve(planner->arena, bind.target), "/dev"))
		return error_set(err, ERROR_INVALID, "--device %s:ro: give it a path below /dev",
		                 text);
	if (add_mount(planner, bind, err) < 0)
		return error_wrap(err, "--device");
	if (inner_path_within(inner_path_resolve(planner->arena, bind.target), "/dev/pts"))
		return error_set(err, ERROR_INVALID,
		                 "--device: the sandbox has its own /dev/pts; give another path, "
		                 "as in %s:/dev/ttyS0",
		                 source);
	return 0;
}

static int add_devices(const struct planner *planner, struct error *err)
{
	const struct request *request = planner->request;
	const struct strings *lists[] = { &planner->profile.devices, &request->devices };

	if (request->foreign && request->devices.count)
		return error_set(err, ERROR_REFUSED, "a remote request cannot name a device");
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; j < lists[i]->count; j++)
			if (add_device(planner, lists[i]->items[j], err) < 0)
				return -1;
	return 0;
}

static int check_out_dir(const struct planner *planner, struct error *err)
{
	const struct mount_points *mounts = &planner->plan->spec.mounts;

	for (size_t i = 0; planner->request->out_dir && i < mounts->count; i++)
		if (mounts->items[i].kind == MOUNT_BIND &&
		    strcmp(mounts->items[i].target, SPEC_WORKSPACE) == 0)
			return error_set(err, ERROR_INVALID,
			                 "--out: " SPEC_WORKSPACE " is bound to %s; use --copy in "
			                 "place of the bind, or leave out --out",
			                 mounts->items[i].source);
	return 0;
}

int planner_mounts(const struct planner *planner, struct error *err)
{
	const struct strings *overlays = &planner->plan->language.overlays;
	const struct strings *binds[] = { &planner->profile.binds, &planner->request->binds };
	struct spec *spec = &planner->plan->spec;
	const struct request *request = planner->request;

	if (request->root_dir) {
		spec->root_bind = (struct mount_point){ .kind = MOUNT_BIND,
			                                .source = request->root_dir,
			                                .target = "/",
			                                .read_only = !request->writable };
		if (inspect_source(planner, &spec->root_bind, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(disks) && request->layout == LAYOUT_WORKSPACE; i++)
		*LIST_ADD(planner->arena, &spec->mounts) = disks[i];
	/* For a command too, so that it can share a session's sandbox with code. */
	if ((planner->plan->language.compile.count || planner->plan->has_program_dir) &&
	    request->layout == LAYOUT_WORKSPACE)
		*LIST_ADD(planner->arena, &spec->mounts) = (struct mount_point){
			.kind = MOUNT_DISK, .target = PLAN_PROGRAM_DIR, .mode = 0755
		};
	for (size_t i = 0; i < overlays->count && !spec->writable; i++)
		*LIST_ADD(planner->arena, &spec->mounts) =
			(struct mount_point){ .kind = MOUNT_OVERLAY, .target = overlays->items[i] };
	for (size_t i = 0; i < ARRAY_SIZE(binds); i++)
		for (size_t j = 0; j < binds[i]->count; j++)
			if (add_bind(planner, binds[i]->items[j], err) < 0)
				return -1;
	for (size_t i = 0; i < request->mounts.count; i++)
		if (add_mount(planner, request->mounts.items[i], err) < 0)
			return -1;
	return add_devices(planner, err) < 0 ? -1 : check_out_dir(planner, err);
}

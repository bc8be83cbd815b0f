/* squash.c - the keeper's use of tuckbox-squash. */
#include "keeper/squash.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/tree.h"
#include "contract/squash.h"

static pid_t start(const struct keeper *keeper, struct layer *layer, const char *verb,
                   int target_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *id = arena_format(&arena, "%u", keeper_host_id(keeper));
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;
	layer->server_fd = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	const struct spawn squash = {
		.program = spawn_sibling(&arena, SQUASH_PROGRAM),
		.argv = (const char *[]){ SQUASH_PROGRAM, verb, id, id, NULL },
		.env = (const char *[]){ NULL },
		.fds = (int[]){ -1, -1, -1, [SQUASH_CHANNEL_FD] = theirs,
		                [SQUASH_IMAGE_FD] = layer->file_fd,
		                [SQUASH_TARGET_FD] = target_fd },
		.fd_count = SQUASH_TARGET_FD + 1,
		.dir = "/",
		.blocks_sigterm = true,
	};
	return spawn_start(&squash, err);
}

int squash_serve(const struct keeper *keeper, struct layer *layer, struct error *err)
{
	return start(keeper, layer, "serve", layer->fuse_fd, err) < 0 ? -1 : 0;
}

/* The file's name stands for its content. */
static const char *copy_path(struct arena *arena, const struct keeper *keeper,
                             const struct layer *layer)
{
	return arena_format(arena, "%s/unpacked/%s", keeper->cache_dir, basename(layer->path));
}

static const char *tree_builder_path(struct arena *arena, const struct keeper *keeper,
                                     const struct layer *layer)
{
	return arena_format(arena, "%s/%016" PRIx64 "-%s", keeper->scratch_dir, keeper->id,
	                    layer->dir);
}

static int open_locked(const char *path, struct layer *layer, struct error *err)
{
	close_slot(&layer->copy_fd);
	layer->copy_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (layer->copy_fd < 0 || flock(layer->copy_fd, LOCK_SH) < 0)
		return error_errno(err, "open %s", path);
	return 0;
}

static int mount_copy(const char *path, struct layer *layer, struct error *err)
{
	if (open_locked(path, layer, err) < 0)
		return -1;
	layer->mounted = mount(path, layer->dir, NULL, MS_BIND, NULL) == 0;
	return layer->mounted ? 0 : error_errno(err, "mount %s", path);
}

int squash_attach_copy(const struct keeper *keeper, struct layer *layer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *copy = copy_path(&arena, keeper, layer),
		   *draft = tree_builder_path(&arena, keeper, layer);
	struct stat found;

	if (stat(copy, &found) == 0) {
		if (found.st_uid == keeper_host_id(keeper))
			return mount_copy(copy, layer, err);
		/* Made under another root_uid. It is moved first, so that no half of it is ever
		 * used. */
		if (rename(copy, draft) < 0 || tree_remove(AT_FDCWD, draft, err) < 0)
			return error_errno(err, "remove %s", copy);
	}
	if (file_make_dirs(AT_FDCWD, arena_format(&arena, "%s/unpacked", keeper->cache_dir), 0700,
	                   err) < 0 ||
	    file_make_dirs(AT_FDCWD, draft, 0700, err) < 0 || open_locked(draft, layer, err) < 0)
		return -1;
	layer->unpacker = start(keeper, layer, "unpack", layer->copy_fd, err);
	return layer->unpacker < 0 ? -1 : 0;
}

static int finish_copy(const struct keeper *keeper, struct layer *layer, int status,
                       struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *copy = copy_path(&arena, keeper, layer),
		   *draft = tree_builder_path(&arena, keeper, layer);
	struct error ignored;

	if (status != 0) {
		if (channel_peek_error(layer->server_fd, err) == 0)
			error_set(err, ERROR_SYSTEM, "the unpacker was killed; run it again");
		error_wrap(err, "unpack %s", layer->path);
	} else if (rename(draft, copy) < 0 && errno != ENOTEMPTY) { /* another keeper was first */
		status = error_errno(err, "create %s", copy);
	}
	tree_remove(AT_FDCWD, draft, &ignored);
	close_slot(&layer->server_fd);
	return status ? -1 : mount_copy(copy, layer, err);
}

bool squash_reap(const struct keeper *keeper, pid_t pid, int status)
{
	for (struct layer *layer = keeper->layers; layer; layer = layer->next)
		if (layer->unpacker == pid) {
			layer->unpacker = 0;
			layer->failed = finish_copy(keeper, layer, status, &layer->failure) < 0;
			return true;
		}
	return false;
}

void squash_end(struct layer *layer)
{
	if (layer->unpacker > 0)
		kill(layer->unpacker, SIGKILL);
	close_slot(&layer->server_fd);
}

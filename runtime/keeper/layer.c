/* layer.c - the images that the keeper holds mounted. */
#include "keeper/layer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "base/clock.h"
#include "keeper/sources.h"
#include "keeper/squash.h"

/* Each has a server, which takes memory. */
enum { MAX_UNUSED = 12 };

/* Returns the connection. It must be opened in the user namespace that mounts it. */
static int mount_fuse(const char *dir, struct error *err)
{
	AUTO_CLOSE int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	char options[128];

	snprintf(options, sizeof(options),
	         "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions", fd);
	if (fd < 0 || mount("image", dir, "fuse", MS_RDONLY | MS_NOSUID | MS_NODEV, options) < 0)
		return error_errno(err, "mount FUSE");
	return take_fd(&fd);
}

bool layer_has_fuse(struct keeper *keeper)
{
	struct error ignored;

	if (!keeper->fuse_tried) {
		AUTO_CLOSE int fd = mount_fuse("root", &ignored);
		keeper->facts.fuse = fd >= 0 && umount2("root", MNT_DETACH) == 0;
		keeper->fuse_tried = true;
	}
	return keeper->facts.fuse;
}

/* It does not wait for the server: the jail's first look at the mount does. */
static int attach(struct keeper *keeper, struct layer *layer, struct error *err)
{
	snprintf(layer->dir, sizeof(layer->dir), "%u", ++keeper->serial);
	if (mkdir(layer->dir, 0700) < 0)
		return error_errno(err, "create a mount point");
	if (!layer_has_fuse(keeper))
		return squash_attach_copy(keeper, layer, err);
	layer->fuse_fd = mount_fuse(layer->dir, err);
	layer->mounted = layer->fuse_fd >= 0;
	return layer->mounted ? squash_serve(keeper, layer, err) : -1;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool is_linked_as_before(const struct layer *layer)
{
	struct statx now;

	return statx(layer->file_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &now) ==
	               0 &&
	       now.stx_nlink >= layer->identity.st_nlink;
}

static void check(struct layer *layer)
{
	struct pollfd server = { .fd = layer->mounted ? layer->server_fd : -1, .events = POLLIN };
	struct statx now;

	/* Reads wait while this is open, and fail once it is closed. So no program meets a failure
	 * before its jail can see the reason, and takes the blame for it. */
	if (poll(&server, 1, 0) > 0) {
		close_slot(&layer->fuse_fd);
		layer->stale = true;
	}
	if (sources_stat(layer->path, &now) == 0)
		layer->stale |= now.stx_ino != layer->identity.st_ino ||
		                now.stx_mtime.tv_sec != layer->identity.st_mtim.tv_sec ||
		                now.stx_mtime.tv_nsec != (uint32_t)layer->identity.st_mtim.tv_nsec;
	else
		layer->stale |= errno == ENOENT || !is_linked_as_before(layer);
}

static struct layer *find(struct keeper *keeper, const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0) {
		error_errno(err, "open the image %s", path);
		return NULL;
	}
	for (struct layer *layer = keeper->layers; layer; layer = layer->next) {
		if (!is_same_file(&file, &layer->identity))
			continue;
		check(layer);
		if (!layer->stale)
			return layer;
	}
	struct layer *layer = keeper_alloc(sizeof(*layer) + strlen(path) + 1);
	*layer = (struct layer){ .next = keeper->layers,
		                 .identity = file,
		                 .file_fd = take_fd(&fd),
		                 .server_fd = -1,
		                 .fuse_fd = -1,
		                 .copy_fd = -1 };
	strcpy(layer->path, path);
	keeper->layers = layer;
	layer->stale = attach(keeper, layer, err) < 0;
	return layer->stale ? NULL : layer;
}

int layer_find_all(struct keeper *keeper, const struct strings *paths, struct layers *out,
                   struct error *err)
{
	bool pending = false;

	for (out->count = 0; out->count < paths->count; out->count++) {
		struct layer *layer = find(keeper, paths->items[out->count], err);
		if (!layer)
			return -1;
		if (layer->failed) {
			*err = layer->failure;
			return -1;
		}
		layer->used_us = clock_now_us();
		pending |= !layer->mounted;
		out->items[out->count] = layer;
	}
	return pending ? LAYER_PENDING : 0;
}

void layer_hold_all(const struct layers *layers)
{
	for (size_t i = 0; i < layers->count; i++)
		layers->items[i]->users++;
}

void layer_release_all(struct layers *layers)
{
	while (layers->count)
		layers->items[--layers->count]->users--;
}

bool layer_any_stale(const struct layers *layers)
{
	for (size_t i = 0; i < layers->count; i++)
		if (layers->items[i]->stale)
			return true;
	return false;
}

void layer_check_all(struct keeper *keeper)
{
	struct layer *oldest = NULL;
	unsigned unused = 0;

	for (struct layer *layer = keeper->layers; layer; layer = layer->next) {
		check(layer);
		if (layer->users || !layer->mounted)
			continue;
		unused++;
		if (!oldest || layer->used_us < oldest->used_us)
			oldest = layer;
	}
	if (unused > MAX_UNUSED)
		oldest->stale = true;
}

static void discard(struct layer *layer)
{
	squash_end(layer);
	close_slot(&layer->fuse_fd);
	if (layer->mounted)
		umount2(layer->dir, MNT_DETACH);
	rmdir(layer->dir);
	close_slot(&layer->file_fd);
	close_slot(&layer->copy_fd);
	free(layer);
}

void layer_sweep(struct keeper *keeper, bool all)
{
	for (struct layer **link = &keeper->layers, *layer; (layer = *link);) {
		if (!layer->users && (all || layer->stale || layer->failed)) {
			*link = layer->next;
			discard(layer);
		} else {
			link = &layer->next;
		}
	}
}

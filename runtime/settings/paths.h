/* paths.h - where one user's settings, images and state live. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define PATHS_SYSTEM_CONFIG "/etc/tuckbox"
#define PATHS_MOVE_CONTAINERS "in config.ini, set [containers] directory to a path on a local disk"

/* All absolute. With TUCKBOX_HOME=DIR they are DIR, DIR/images, DIR/state, DIR/cache, DIR/run. */
struct paths {
	const char *config;     /* config.ini, and the user's own policy/ and rootfs/ */
	const char *images;     /* the image catalog */
	const char *state;      /* what must last: sessions, volumes, the run log */
	const char *containers; /* in `state`, unless the settings move it */
	const char *cache;      /* what can be made again: unpacked images */
	const char *runtime; /* sockets and locks; no XDG variable moves it; it outlasts a boot */
};

/* Creates nothing. */
int paths_find(struct arena *arena, struct paths *out, struct error *err);

/* Creates `dir` and its parents with mode 0700. Refuses a directory of another user. */
int paths_make(const char *dir, struct error *err);

/* The user's home directory, or NULL. */
const char *paths_home(struct arena *arena);

/* The places of `folder`, policy or rootfs, by precedence: the user's, /etc's, the shipped one. */
enum { PATHS_PLACE_COUNT = 3 };
const char *paths_place(struct arena *arena, const struct paths *paths, int index,
                        const char *folder);

/* What `path` means where `file` names it: it may start with ~/ or from the file's directory. */
const char *paths_resolve(struct arena *arena, const char *file, const char *path);

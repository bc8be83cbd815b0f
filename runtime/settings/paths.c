/* paths.c - where one user's settings, images and state live. */
#include "settings/paths.h"

#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/spawn.h"

#define OWN_REMEDY "set TUCKBOX_HOME to a directory of your own"

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] == '/' ? value : NULL;
}

/* sudo can leave HOME at its caller's, where root must neither take settings nor leave files. */
static bool is_sudo_callers_home(const char *home)
{
	struct stat info;

	return geteuid() == 0 && stat(home, &info) == 0 && info.st_uid != 0;
}

const char *paths_home(struct arena *arena)
{
	const char *home = absolute_variable("HOME");
	struct passwd entry, *found = NULL;
	char text[4096];

	if (home && !is_sudo_callers_home(home))
		return arena_text(arena, home);
	getpwuid_r(geteuid(), &entry, text, sizeof(text), &found);
	return found && entry.pw_dir[0] == '/' ? arena_text(arena, entry.pw_dir) : NULL;
}

static const char *xdg_dir(struct arena *arena, const char *variable, const char *home,
                           const char *usual, const char *name)
{
	const char *base = absolute_variable(variable);

	if (base && !is_sudo_callers_home(base))
		return arena_format(arena, "%s/%s", base, name);
	return arena_format(arena, "%s/%s/%s", home, usual, name);
}

static int find_under(struct arena *arena, const char *dir, struct paths *out, struct error *err)
{
	if (dir[0] != '/') {
		AUTO_FREE char *cwd = getcwd(NULL, 0);
		if (!cwd)
			return error_errno(err, "find TUCKBOX_HOME=%s", dir);
		/* Helper programs inherit the variable, but not the working directory. */
		dir = arena_format(arena, "%s/%s", cwd, dir);
		setenv("TUCKBOX_HOME", dir, 1);
	}
	*out = (struct paths){
		.config = arena_text(arena, dir),
		.images = arena_format(arena, "%s/images", dir),
		.state = arena_format(arena, "%s/state", dir),
		.cache = arena_format(arena, "%s/cache", dir),
		.runtime = arena_format(arena, "%s/run", dir),
	};
	return 0;
}

static int find_in_home(struct arena *arena, struct paths *out, struct error *err)
{
	const char *home = paths_home(arena);
	struct utsname host;

	if (!home)
		return error_set(err, ERROR_NOT_FOUND,
		                 "uid %u has no home directory; set HOME or TUCKBOX_HOME",
		                 geteuid());
	uname(&host);
	*out = (struct paths){
		.config = xdg_dir(arena, "XDG_CONFIG_HOME", home, ".config", "tuckbox"),
		.images = xdg_dir(arena, "XDG_DATA_HOME", home, ".local/share", "tuckbox/images"),
		.state = xdg_dir(arena, "XDG_STATE_HOME", home, ".local/state", "tuckbox"),
		.cache = xdg_dir(arena, "XDG_CACHE_HOME", home, ".cache", "tuckbox"),
		/* XDG_RUNTIME_DIR vanishes at logout and is unset under cron, and anyone can take a
		 * name in /tmp first. The host's name keeps apart machines that share a home. */
		.runtime =
			arena_format(arena, "%s/.local/state/tuckbox/run/%s", home, host.nodename),
	};
	return 0;
}

static int refuse_owner(const char *dir, uid_t owner, struct error *err)
{
	return error_set(err, ERROR_REFUSED, "%s belongs to uid %u, not to you; " OWN_REMEDY, dir,
	                 owner);
}

int paths_find(struct arena *arena, struct paths *out, struct error *err)
{
	const char *own = getenv("TUCKBOX_HOME");
	struct stat info;

	if (own && *own ? find_under(arena, own, out, err) < 0 : find_in_home(arena, out, err) < 0)
		return -1;
	out->containers = arena_format(arena, "%s/containers", out->state);
	/* Its owner could plant a profile, and in /tmp anyone can create a name first. */
	if (stat(out->config, &info) == 0 && info.st_uid != geteuid() && info.st_uid != 0)
		return refuse_owner(out->config, info.st_uid, err);
	return 0;
}

int paths_make(const char *dir, struct error *err)
{
	struct stat info;

	if (file_make_dirs(AT_FDCWD, dir, 0700, err) < 0)
		return error_remedy(err, OWN_REMEDY);
	if (stat(dir, &info) < 0)
		return error_errno(err, "examine %s", dir);
	if (!S_ISDIR(info.st_mode))
		return error_set(err, ERROR_INVALID, "%s is not a directory; move it away", dir);
	if (info.st_uid != geteuid())
		return refuse_owner(dir, info.st_uid, err);
	if (info.st_mode & S_ISVTX)
		return error_set(err, ERROR_REFUSED, "%s is shared by all users; " OWN_REMEDY, dir);
	if ((info.st_mode & 077) && chmod(dir, 0700) < 0)
		return error_errno(err, "close %s to other users", dir);
	return 0;
}

const char *paths_place(struct arena *arena, const struct paths *paths, int index,
                        const char *folder)
{
	if (index == PATHS_PLACE_COUNT - 1)
		return spawn_sibling(arena, folder);
	return arena_format(arena, "%s/%s", index ? PATHS_SYSTEM_CONFIG : paths->config, folder);
}

const char *paths_resolve(struct arena *arena, const char *file, const char *path)
{
	const char *home = strncmp(path, "~/", 2) == 0 ? paths_home(arena) : NULL;
	const char *slash = strrchr(file, '/');

	if (home)
		return arena_format(arena, "%s%s", home, path + 1);
	if (path[0] == '/' || !slash)
		return path;
	return arena_format(arena, "%.*s/%s", (int)(slash - file), file, path);
}

/* delegation.c - finding or obtaining a part of the cgroup v2 tree that this user may manage. */
#include "keeper/delegation.h"

#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/spawn.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A cgroup that hands controllers to its children can hold no process; they are moved here. */
#define LEAF "tuckbox.callers"

/* Less than the caller waits for the keeper, which can then still start without a scope. */
enum { SCOPE_TIMEOUT_MS = DAEMON_START_MS - 3000 };

static bool is_cgroup2(const char *path)
{
	struct statfs state;

	return statfs(path, &state) == 0 && state.f_type == CGROUP2_SUPER_MAGIC;
}

static bool has_systemd(void)
{
	return access("/run/systemd/system", F_OK) == 0;
}

static const char *user_runtime_dir(struct arena *arena)
{
	return arena_format(arena, "/run/user/%u", geteuid());
}

static bool has_manager(struct arena *arena)
{
	const char *socket = arena_format(arena, "%s/systemd/private", user_runtime_dir(arena));

	return has_systemd() && (geteuid() == 0 || access(socket, W_OK) == 0);
}

static char *own_cgroup(struct arena *arena)
{
	char text[PATH_MAX];

	file_peek(AT_FDCWD, "/proc/self/cgroup", text, sizeof(text));
	const char *line = strstr(text, "0::/"), *path = line ? line + strlen("0::") : "/";
	char *dir = arena_format(arena, CGROUP_ROOT "%.*s", (int)strcspn(path, "\n"), path);
	return strcmp(strrchr(dir, '/'), "/" LEAF) == 0 ? dirname(dir) : dir;
}

/* systemd marks what it has delegated, from version 251 on. */
static bool is_marked(const char *dir)
{
	return getxattr(dir, "user.delegate", NULL, 0) > 0 ||
	       getxattr(dir, "trusted.delegate", NULL, 0) > 0;
}

static bool is_writable(struct arena *arena, const char *dir)
{
	return is_cgroup2(dir) && access(dir, W_OK) == 0 &&
	       access(arena_format(arena, "%s/cgroup.procs", dir), W_OK) == 0 &&
	       access(arena_format(arena, "%s/cgroup.subtree_control", dir), W_OK) == 0;
}

static bool has_controllers(struct arena *arena, const char *dir)
{
	char text[256];

	return file_peek(AT_FDCWD, arena_format(arena, "%s/cgroup.controllers", dir), text,
	                 sizeof(text)) > 1;
}

static bool sets_limits(struct arena *arena, const char *dir)
{
	static const char *const files[] = { "memory.max",  "memory.high", "cpu.max",
		                             "cpuset.cpus", "pids.max",    "io.max" };
	char text[4096];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (file_peek(AT_FDCWD, arena_format(arena, "%s/%s", dir, files[i]), text,
		              sizeof(text)) > 1 &&
		    strncmp(text, "max", 3) != 0)
			return true;
	return false;
}

bool delegation_restart_in_scope(struct keeper *keeper)
{
	struct arena *arena = &keeper->arena;
	struct error err;

	if (keeper->scoped || *keeper->cgroup_setting || !is_cgroup2(CGROUP_ROOT) ||
	    !has_manager(arena) || is_marked(own_cgroup(arena)))
		return false;
	const struct spawn scope = {
		.argv = (const char *[]){ "systemd-run", geteuid() ? "--user" : "--system",
		                          "--scope", "--quiet", "--collect",
		                          "--property=Delegate=yes", "--description=tuckbox keeper",
		                          arena_format(arena, "--unit=tuckbox-keeper-%d", getpid()),
		                          "--", spawn_sibling(arena, KEEPER_PROGRAM),
		                          keeper->runtime_dir, keeper->cache_dir, "", "scoped",
		                          NULL },
		.env = (const char *[]){ arena_format(arena, "XDG_RUNTIME_DIR=%s",
		                                      user_runtime_dir(arena)),
		                         NULL },
		.fds = (int[]){ -1, -1, -1, DAEMON_LOCK_FD, DAEMON_CALLER_FD },
		.fd_count = DAEMON_CALLER_FD + 1,
		.timeout_ms = SCOPE_TIMEOUT_MS,
	};
	return spawn_run(&scope, &err) == 0;
}

static const char *choose(struct keeper *keeper, struct error *err)
{
	struct arena *arena = &keeper->arena;
	char *dir = own_cgroup(arena);

	if (!is_cgroup2(CGROUP_ROOT)) {
		error_set(err, ERROR_UNSUPPORTED, "cgroup v2 is not mounted at " CGROUP_ROOT);
		return NULL;
	}
	if (keeper->scoped || is_marked(dir))
		return dir;
	if (has_manager(arena)) {
		error_set(err, ERROR_UNSUPPORTED, "systemd-run could not start a delegated scope");
		return NULL;
	}
	if (geteuid() == 0)
		return CGROUP_ROOT;
	/* The delegated directory may be above the leaf that processes are started in. That must
	 * stay a leaf if it can, but its limits must hold for the sandboxes too. */
	for (char *parent; !sets_limits(arena, dir) &&
	                   is_writable(arena, parent = dirname(arena_text(arena, dir)));)
		dir = parent;
	return dir;
}

static int move_to_leaf(int base_fd, const char *pid, struct error *err)
{
	if (mkdirat(base_fd, LEAF, 0755) < 0 && errno != EEXIST)
		return error_errno(err, "create a cgroup");
	if (file_poke(base_fd, LEAF "/cgroup.procs", err, "%s", pid) < 0 && err->errnum != ESRCH)
		return -1;
	return 0;
}

/* Processes stay under every limit that they were under. The root of the tree may keep its own. */
static int evacuate(int base_fd, struct error *err)
{
	char *rest;

	if (faccessat(base_fd, "cgroup.type", F_OK, 0) < 0)
		return 0;
	for (int round = 0; round < 64; round++) {
		AUTO_BUFFER struct buffer pids = { 0 };
		if (file_read(base_fd, "cgroup.procs", 64 << 20, &pids, err) < 0)
			return -1;
		if (!pids.size)
			return 0;
		for (char *pid = strtok_r(pids.data, "\n", &rest); pid;
		     pid = strtok_r(NULL, "\n", &rest))
			if (move_to_leaf(base_fd, pid, err) < 0)
				return -1;
	}
	return error_set(err, ERROR_BUSY, "its processes cannot be moved to a leaf");
}

static int occupy(struct keeper *keeper, const char *dir, struct error *err)
{
	struct arena *arena = &keeper->arena;
	const char *own = arena_format(arena, "%s/", own_cgroup(arena));
	const char *prefix = arena_format(arena, "%s/", dir);

	if (!is_writable(arena, dir))
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%s is not a cgroup that is delegated to this user", dir);
	if (!has_controllers(arena, dir))
		return error_set(err, ERROR_UNSUPPORTED, "%s has no controller", dir);
	AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "open %s", dir);
	/* Only root can start a process in a part of the tree that it is not in itself. */
	bool outside = geteuid() && strncmp(own, prefix, strlen(prefix)) != 0;
	if (evacuate(fd, err) < 0 || (outside && move_to_leaf(fd, "0", err) < 0))
		return error_wrap(err, "enter %s", dir);
	keeper->base_fd = take_fd(&fd);
	snprintf(keeper->facts.cgroup, sizeof(keeper->facts.cgroup), "%s", dir);
	return 0;
}

int delegation_find(struct keeper *keeper, struct error *err)
{
	const char *dir = keeper->cgroup_setting;

	if (*dir == '/' && occupy(keeper, dir, err) < 0)
		return error_remedy(err, "start tuckbox from inside it, or change [keeper] cgroup");
	if (strcmp(dir, "none") == 0)
		error_set(err, ERROR_UNSUPPORTED, "the settings say [keeper] cgroup = none");
	else if (!*dir && (dir = choose(keeper, err)))
		occupy(keeper, dir, err);
	if (keeper->base_fd < 0)
		snprintf(keeper->facts.why_no_cgroup, sizeof(keeper->facts.why_no_cgroup), "%.500s",
		         err->text);
	return 0;
}

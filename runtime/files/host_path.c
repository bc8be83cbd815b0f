/* host_path.c - refusing a path of the host that leads through a link which a program made. */
#include "files/host_path.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "files/inner_path.h"

/* A program that could write to one of these would have the host already. Their links, such as
 * /var/run, are root's like any other. */
static bool is_system_dir(const char *dir)
{
	const char *dirs[] = { "/", "/dev", "/etc", "/var" };
	const char *trees[] = { "/proc",    "/sys",       "/etc/alternatives",
		                "/etc/ssl", "/usr/bin",   "/usr/sbin",
		                "/usr/lib", "/usr/lib64", "/usr/share" };

	for (size_t i = 0; i < ARRAY_SIZE(trees); i++)
		if (inner_path_within(dir, trees[i]))
			return true;
	return strings_has(&(struct strings){ dirs, ARRAY_SIZE(dirs) }, dir);
}

/* The caller's shell has followed those in $PWD already. */
static bool may_be_planted(const char *path)
{
	const char *shell_dir = getenv("PWD");
	struct stat seen;

	return lstat(path, &seen) == 0 && S_ISLNK(seen.st_mode) &&
	       (geteuid() == 0 || seen.st_uid == geteuid()) &&
	       !(shell_dir && inner_path_within(shell_dir, path));
}

static int check_link(struct arena *arena, const char *path, const char *top, struct error *err)
{
	AUTO_FREE char *target = realpath(path, NULL);
	AUTO_FREE char *dir = realpath(dirname(arena_text(arena, path)), NULL);

	if (!target || !dir || is_system_dir(dir) || !inner_path_within(dir, top) ||
	    inner_path_within(target, dir))
		return 0;
	return error_set(
		err, ERROR_REFUSED,
		"%s is a symbolic link that leads out of its directory, and a program could "
		"have left it there; if you mean %s, write that",
		path, target);
}

static int check_links(const char *path, const char *top, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		const char *start = arena_copy(&arena, path, (size_t)(end - path));
		if (may_be_planted(start) && check_link(&arena, start, top, err) < 0)
			return -1;
	}
	return 0;
}

int host_path_check(const char *path, struct error *err)
{
	return check_links(path, "", err);
}

int host_path_check_below(const char *path, const char *dir, struct error *err)
{
	AUTO_FREE char *top = realpath(dir, NULL);

	return top ? check_links(path, top[1] ? top : "", err) : 0;
}

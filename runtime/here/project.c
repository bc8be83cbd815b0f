/* project.c - which directory is the project, and where its pending changes lie. */
#include "here/project.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/overlay.h"
#include "base/sha256.h"
#include "base/userns.h"
#include "files/inner_path.h"
#include "here/git_files.h"

enum { ID_SIZE = 24 };

static const char *id_of(struct arena *arena, const char *path)
{
	return arena_copy(arena, sha256_of(path, strlen(path)).text, ID_SIZE);
}

static const char *state_of(struct arena *arena, const struct paths *paths, const char *root)
{
	return arena_format(arena, "%s/projects/%s", paths->state, id_of(arena, root));
}

static bool covers(const char *dir, const char *path)
{
	return strcmp(dir, "/") == 0 || inner_path_within(path, dir);
}

static bool is_root(struct arena *arena, const struct paths *paths, const char *dir)
{
	AUTO_CLOSEDIR DIR *pending =
		opendir(arena_format(arena, "%s/root/files", state_of(arena, paths, dir)));
	struct stat seen;

	/* Anyone can make /tmp/.git, which must not draw all of /tmp in. */
	return (pending && file_next_entry(pending)) ||
	       (lstat(arena_format(arena, "%s/.git", dir), &seen) == 0 && stat(dir, &seen) == 0 &&
	        !(seen.st_mode & S_IWOTH));
}

static const char *find_root(struct arena *arena, const struct paths *paths,
                             const struct project *project)
{
	for (char *dir = arena_text(arena, project->cwd); !covers(dir, project->home);
	     dir = dirname(dir))
		if (is_root(arena, paths, dir))
			return dir;
	return project->cwd;
}

static int check_root(struct arena *arena, const struct paths *paths, const struct project *project,
                      struct error *err)
{
	const char *const own[] = { paths->config, paths->state, paths->cache, paths->runtime };

	if (covers(project->root, project->home))
		return error_set(err, ERROR_REFUSED,
		                 "%s is no project: the program would see all of your home "
		                 "directory; change to the project's own directory first",
		                 project->root);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		const char *real = git_resolve(arena, "/", own[i]) ?: own[i];
		if (covers(project->root, real) || covers(real, project->root))
			return error_set(err, ERROR_REFUSED,
			                 "%s is no project: it overlaps tuckbox's own files in %s; "
			                 "move one of the two",
			                 project->root, own[i]);
	}
	return 0;
}

static void add_settings(struct arena *arena, struct project_settings *sum,
                         const struct project_settings *more)
{
	limits_override(&sum->limits, &more->limits);
	sum->net = more->net ?: sum->net;
	sum->profile = more->profile ?: sum->profile;
	strings_extend(arena, &sum->binds, &more->binds);
	strings_extend(arena, &sum->env, &more->env);
	strings_extend(arena, &sum->holds, &more->holds);
	strings_extend(arena, &sum->caches, &more->caches);
}

static void gather_settings(struct arena *arena, const struct here_settings *here,
                            struct project *project)
{
	add_settings(arena, &project->settings, &here->all);
	for (size_t i = 0; i < here->projects.count; i++) {
		const char *dir = git_resolve(arena, "/", here->projects.items[i].path);
		if (dir && covers(dir, project->root))
			add_settings(arena, &project->settings, &here->projects.items[i]);
	}
}

int project_find(struct arena *arena, const struct settings *settings, struct project *out,
                 struct error *err)
{
	const struct paths *paths = &settings->paths;
	const char *home = paths_home(arena);

	*out = (struct project){ .named_home = home ? inner_path_resolve(arena, home) : NULL,
		                 .cwd = git_resolve(arena, ".", "."),
		                 .home = home ? git_resolve(arena, "/", home) ?: home : NULL };
	if (!out->cwd)
		return error_errno(err, "find the working directory");
	if (!out->home)
		return error_set(err, ERROR_INVALID, "your home directory is unknown; set HOME");
	out->root = find_root(arena, paths, out);
	if (check_root(arena, paths, out, err) < 0)
		return -1;

	const char *id = id_of(arena, out->root), *git_dir = git_find_outer_dir(arena, out->root);
	out->state_dir = state_of(arena, paths, out->root);
	out->cache_dir = arena_format(arena, "%s/projects/%s", paths->cache, id);
	out->trees[out->tree_count++] =
		(struct project_tree){ out->root, arena_format(arena, "%s/root", out->state_dir) };
	if (git_dir && !covers(git_dir, out->home))
		out->trees[out->tree_count++] =
			(struct project_tree){ git_dir,
			                       arena_format(arena, "%s/git-%s", out->state_dir,
			                                    id_of(arena, git_dir)) };
	out->monitor = (struct daemon){ .title = "the project's monitor",
		                        .dir = arena_format(arena, "%s/projects", paths->runtime),
		                        .silence_ms = 6 * MONITOR_SILENCE_MS };
	snprintf(out->monitor.name, sizeof(out->monitor.name), "%s", id);
	gather_settings(arena, &settings->here, out);
	return 0;
}

static int make_upper(const char *dir, struct error *err)
{
	if (paths_make(dir, err) < 0)
		return -1;
	if (overlay_check_upper(dir, err) == 0)
		return 0;
	rmdir(dir);
	return error_remedy(err, "set XDG_STATE_HOME to a directory on a local disk");
}

int project_mark_start(const struct project *project, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = arena_format(&arena, "%s/started", project->state_dir);
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	/* By default a file gets a time that lags, and the edit just before would seem later. */
	clock_gettime(CLOCK_REALTIME, &times[1]);
	for (size_t i = 0; i < project->tree_count; i++)
		if (access(project->trees[i].upper_dir, F_OK) < 0 &&
		    make_upper(project->trees[i].upper_dir, err) < 0)
			return -1;
	if (utimensat(AT_FDCWD, path, times, 0) == 0)
		return 0;
	if (file_replace(path, project->root, strlen(project->root), err) < 0)
		return -1;
	return utimensat(AT_FDCWD, path, times, 0) < 0 ? error_errno(err, "write %s", path) : 0;
}

struct timespec project_last_start(const struct project *project)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat seen = { 0 };

	stat(arena_format(&arena, "%s/started", project->state_dir), &seen);
	return seen.st_mtim;
}

int project_refuse_as_running(const struct project *project, struct error *err)
{
	return error_set(err, ERROR_REFUSED, "`tuckbox here` is still running in %s; end it first",
	                 project->root);
}

/* The jail holds this lock, so it is right even where the monitor was killed. */
int project_check_unmounted(const struct project *project, struct error *err)
{
	enum { TEARDOWN_MS = 3000 };
	AUTO_CLOSE int fd = open(project->trees[0].upper_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int waited = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0; waited += DAEMON_RETRY_MS)
		if (errno != EWOULDBLOCK)
			return error_errno(err, "lock %s", project->trees[0].upper_dir);
		else if (waited < TEARDOWN_MS)
			poll(NULL, 0, DAEMON_RETRY_MS);
		else
			return project_refuse_as_running(project, err);
	return 0;
}

int project_gain_access(struct error *err)
{
	if (geteuid() == 0 || userns_enter(AT_FDCWD, geteuid(), getegid(), err) == 0)
		return 0;
	return error_remedy(err, "`tuckbox doctor` has the fix");
}

/* toolchains.c - the parts of the home directory that the programs on PATH need.
 *
 * Each kind has a list of what is shown, so a file of credentials that nobody thought of stays out.
 */
#include "here/toolchains.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "files/inner_path.h"
#include "here/git_files.h"

#define PREFIX_PARTS "../bin ../lib ../lib64 ../libexec ../include ../share"

/* The first row that fits a directory of PATH holds. The directory itself is always shown. */
static const struct toolchain {
	const char *pattern; /* from the home */
	const char *marker;  /* that must exist, or NULL */
	const char *parts;   /* like the marker, from the directory, unless they start with ~ */
} toolchains[] = {
	{ "/bin", NULL, "" },
	{ "/.local/bin", NULL,
	  "../lib ../pipx/venvs ../pipx/shared ../share/pipx/venvs ../share/pipx/shared "
	  "../share/uv/python ../share/uv/tools ../share/mise/installs ../share/claude/versions" },
	{ "*/.cargo/bin", NULL, "~/.rustup/toolchains ~/.rustup/settings.toml" },
	{ "*/shims", NULL,
	  "../bin ../lib ../libexec ../versions ../version ../installs ../plugins ../pyenv.d "
	  "../rbenv.d ../nodenv.d ~/.tool-versions" },
	{ "*bin", "../conda-meta",
	  PREFIX_PARTS " ../ssl ../fonts ../compiler_compat ../x86_64-conda-linux-gnu "
	               "../aarch64-conda-linux-gnu" },
	{ "*/bin", "../pkg/tool", "../pkg ../src ../lib ../go.env ../VERSION" },
	{ "*/bin", "../lib/modules", "../lib ../conf ../include ../jmods ../release" },
	{ "*/bin", "../pyvenv.cfg", PREFIX_PARTS " ../pyvenv.cfg" },
	{ "*/bin", "../lib", PREFIX_PARTS },
	{ "*", NULL, "" },
};

static const char *locate(struct arena *arena, const char *home, const char *dir, const char *part)
{
	bool from_home = *part == '~';

	return inner_path_resolve(
		arena, arena_format(arena, "%s/%s", from_home ? home : dir, part + from_home));
}

static bool fits(struct arena *arena, const struct toolchain *toolchain, const char *home,
                 const char *dir)
{
	return fnmatch(toolchain->pattern, dir + strlen(home), 0) == 0 &&
	       (!toolchain->marker ||
	        access(locate(arena, home, dir, toolchain->marker), F_OK) == 0);
}

/* A path in the project may be a link that the project has laid. */
static bool may_show(struct arena *arena, const struct project *project, const char *path)
{
	const char *real = git_resolve(arena, "/", path);

	return real && strcmp(real, "/") != 0 && !inner_path_within(project->home, real) &&
	       !inner_path_within(path, project->root) && !inner_path_within(real, project->root);
}

static const struct toolchain *find_kind(struct arena *arena, const char *home, const char *dir)
{
	const struct toolchain *toolchain = toolchains;

	while (!fits(arena, toolchain, home, dir))
		toolchain++;
	return toolchain;
}

/* `path` from the home's real path, or NULL if it does not lie there. */
static const char *place_in_home(struct arena *arena, const struct project *project,
                                 const char *path)
{
	path = inner_path_resolve(arena, path);
	if (inner_path_within(path, project->named_home))
		path = arena_format(arena, "%s%s", project->home,
		                    path + strlen(project->named_home));
	return inner_path_within(path, project->home) ? path : NULL;
}

static void add_toolchain(struct arena *arena, const struct project *project, const char *dir,
                          struct strings *out)
{
	const struct toolchain *toolchain = find_kind(arena, project->home, dir);
	struct strings parts = { 0 };

	strings_add(arena, &parts, ".");
	strings_split(arena, &parts, toolchain->parts, " ");
	for (size_t i = 0; i < parts.count; i++) {
		const char *path = locate(arena, project->home, dir, parts.items[i]);
		if (!strings_has(out, path) && may_show(arena, project, path))
			strings_add(arena, out, path);
	}
}

bool toolchains_show(const struct strings *shown, const char *path)
{
	for (size_t i = 0; i < shown->count; i++)
		if (inner_path_within(path, shown->items[i]))
			return true;
	return false;
}

/* The program alone is shown, unless it lies in a toolchain of a known kind. */
static void add_program(struct arena *arena, const struct project *project, const char *path,
                        struct strings *out)
{
	struct stat seen;

	if (toolchains_show(out, path) || stat(path, &seen) < 0 || !S_ISREG(seen.st_mode) ||
	    !(seen.st_mode & S_IXUSR) || !may_show(arena, project, path))
		return;

	const char *dir = inner_path_join(arena, path, "..");
	if (*find_kind(arena, project->home, dir)->parts && may_show(arena, project, dir))
		add_toolchain(arena, project, dir, out);
	else
		strings_add(arena, out, path);
}

/* Installers unpack a tool anywhere in the home, and link to it from ~/.local/bin. */
static void add_link_targets(struct arena *arena, const struct project *project, const char *dir,
                             struct strings *out)
{
	AUTO_CLOSEDIR DIR *list = opendir(dir);

	for (struct dirent *entry; list && (entry = file_next_entry(list));) {
		char target[PATH_MAX];
		ssize_t size = entry->d_type == DT_REG ? -1
		                                       : readlinkat(dirfd(list), entry->d_name,
		                                                    target, sizeof(target));
		if (size <= 0)
			continue;
		const char *path = place_in_home(
			arena, project,
			git_join(arena, dir, arena_copy(arena, target, (size_t)size)));
		if (path)
			add_program(arena, project, path, out);
	}
}

void toolchains_find(struct arena *arena, const struct project *project, const char *path_variable,
                     struct strings *out)
{
	struct strings entries = { 0 }, dirs = { 0 };

	strings_split(arena, &entries, path_variable, ":");
	for (size_t i = 0; i < entries.count; i++) {
		const char *dir = place_in_home(arena, project, entries.items[i]);
		if (entries.items[i][0] == '/' && dir && may_show(arena, project, dir)) {
			add_toolchain(arena, project, dir, out);
			strings_add(arena, &dirs, dir);
		}
	}
	for (size_t i = 0; i < dirs.count; i++)
		add_link_targets(arena, project, dirs.items[i], out);
}
